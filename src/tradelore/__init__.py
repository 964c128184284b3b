"""Memory for trading bots and agents."""
