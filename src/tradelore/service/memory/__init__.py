"""An agent's memory. NumPy is imported inside the handlers, so that asking the gate never loads it."""
