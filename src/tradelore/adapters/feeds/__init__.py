"""Market data for the decision loop. Nothing is filled in, re-stamped or sent before it could be known."""
