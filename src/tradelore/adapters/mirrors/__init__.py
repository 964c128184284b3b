"""The stores that mirror the book."""
