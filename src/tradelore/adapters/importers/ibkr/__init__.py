"""Statements of Interactive Brokers."""
