"""Live histories. Each only reads, and gives the book a History as a file would."""
