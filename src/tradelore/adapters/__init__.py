"""Translations between outside formats and the book's own values."""
