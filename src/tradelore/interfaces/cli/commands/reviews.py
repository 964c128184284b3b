"""`review` and `brief`."""

from tradelore.interfaces.cli.run import Run, command


@command
def review(run: Run) -> None:
    """Review a day, a week or a month."""


@command
def brief(run: Run) -> None:
    """Show the pre-market brief."""
