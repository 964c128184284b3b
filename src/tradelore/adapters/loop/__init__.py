"""A run of the decision loop, put together from its file."""
