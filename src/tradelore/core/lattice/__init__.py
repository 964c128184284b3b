"""JGTML's signals and what became of them. They are no trades, and nothing else in the core reads them."""
