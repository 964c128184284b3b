"""`research`."""

import typer

app = typer.Typer(help="Backtest, validate, evolve and compare strategies, without fooling yourself.")
