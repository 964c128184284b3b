"""The tradelore command."""
