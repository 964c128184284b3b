"""Thin ways in and out. No business logic."""
