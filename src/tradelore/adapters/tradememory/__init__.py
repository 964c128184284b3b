"""tradememory-protocol: its words, and its database."""
