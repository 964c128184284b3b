"""`beliefs` and `behaviour`."""

from tradelore.interfaces.cli.run import Run, command


@command
def beliefs(run: Run) -> None:
    """Show what memory believes of each setup."""


@command
def behaviour(run: Run) -> None:
    """Show the trader's habits."""
