"""Importing histories and candles."""
