"""The operator console: pages drawn on the server, from the book, through operations and views."""
