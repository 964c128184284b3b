"""`sync exchange`."""

from tradelore.interfaces.cli.run import Run, command


@command
def exchange(run: Run) -> None:
    """Read a broker."""
