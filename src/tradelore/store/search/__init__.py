"""The search index. It follows the log from outside the book's tables, and can be thrown away at any time."""
