"""The book as a graph: in FalkorDB, or as a GraphML file."""
