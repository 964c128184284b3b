"""Frozen values, errors and the life of a trade."""
