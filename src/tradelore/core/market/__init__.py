"""Candles, indicators and regimes."""
