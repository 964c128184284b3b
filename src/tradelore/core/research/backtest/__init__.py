"""Declarative strategies, and their trades over candles."""
