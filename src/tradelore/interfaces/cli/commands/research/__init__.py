"""`research`."""

import typer

from tradelore.interfaces.cli.commands.research import backtest, compare, evolve, promote, validate

app = typer.Typer(help="Backtest, validate, evolve and compare strategies, without fooling yourself.")
app.command("backtest")(backtest.backtest)
app.command("validate")(validate.validate)
app.command("evolve")(evolve.evolve)
app.command("runs")(evolve.runs)
app.command("graduates")(evolve.graduates)
app.command("compare")(compare.compare)
app.command("promote")(promote.promote)
app.command("withdraw")(promote.withdraw)
app.command("promotions")(promote.promotions)
