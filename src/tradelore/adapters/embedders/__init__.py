"""Models that turn a text into a vector, for search by meaning."""
