"""Several policies and analysts on the same signals."""
