"""`sync ib`."""

from tradelore.interfaces.cli.run import Run, command


@command
def ib(run: Run) -> None:
    """Read a broker."""
