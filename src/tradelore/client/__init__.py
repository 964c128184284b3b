"""The book as a Python object."""
