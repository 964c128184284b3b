"""The book as nodes and edges, whatever holds them."""
