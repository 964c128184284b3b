"""Strategy research over what the book holds."""
