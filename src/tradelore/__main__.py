"""`python -m tradelore`."""

from tradelore.interfaces.cli.app import main

main()
