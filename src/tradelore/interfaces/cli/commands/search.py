"""`search`."""

from tradelore.interfaces.cli.run import Run, command


@command
def search(run: Run) -> None:
    """Search what was written in the book."""
