"""The gate's memory as the book stores it."""
