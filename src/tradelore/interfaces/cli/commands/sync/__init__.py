"""`sync`, with one command for each kind of broker."""

import typer

from tradelore.interfaces.cli.commands.sync import exchange, freqtrade, ib, mt5

app = typer.Typer(help="Keep the book up with a broker or a bot, once or on an interval. It only reads them.")
app.command("mt5")(mt5.mt5)
app.command("exchange")(exchange.exchange)
app.command("ib")(ib.ib)
app.command("freqtrade")(freqtrade.freqtrade)
