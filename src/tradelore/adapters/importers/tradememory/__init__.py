"""A tradememory-protocol database: its trades, its plans, and whether they match its hashes."""
