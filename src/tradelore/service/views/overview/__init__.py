"""What the console's first page reads."""
