"""Readers of trade histories, one a format."""
