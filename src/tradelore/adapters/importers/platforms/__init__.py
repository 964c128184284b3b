"""Exports of charting and backtesting platforms."""
