"""`mcp`."""

from tradelore.interfaces.cli.run import Run, command


@command
def mcp(run: Run) -> None:
    """Serve the book to an AI agent over MCP, on standard input and output."""
