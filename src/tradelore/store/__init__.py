"""The book on disk: the log and the tables derived from it."""
