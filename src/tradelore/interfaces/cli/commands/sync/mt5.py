"""`sync mt5`."""

from tradelore.interfaces.cli.run import Run, command


@command
def mt5(run: Run) -> None:
    """Read a broker."""
