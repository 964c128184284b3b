"""The decision loop at work: market data in, a governed order out, and the outcome back in the book."""
