"""Copies of a book: its decision records, the full export, backups and moves."""
