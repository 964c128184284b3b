"""Copies of the book in other stores. They follow the log, and the gate never reads them."""
