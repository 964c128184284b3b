"""The bots that can trade for the decision loop."""
