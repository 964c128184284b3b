"""Whether a record of results shows an edge, or only luck and selection."""
