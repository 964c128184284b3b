"""Crypto exchanges, read through ccxt."""
