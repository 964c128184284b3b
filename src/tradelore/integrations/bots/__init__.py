"""What the mixins for trading bots share. It is private."""
