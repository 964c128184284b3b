"""Exports of crypto exchanges."""
