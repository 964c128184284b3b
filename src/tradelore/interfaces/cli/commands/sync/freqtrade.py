"""`sync freqtrade`."""

from pathlib import Path
from typing import Annotated

import typer

from tradelore.interfaces.cli.commands.sync import rounds
from tradelore.interfaces.cli.run import Run, command


@command
def freqtrade(
    run: Run,
    database: Annotated[Path, typer.Argument(metavar="DATABASE", help="Such as tradesv3.sqlite.")],
    account: rounds.Account = None,
    every: rounds.Every = None,
    dry_run: rounds.DryRun = False,
) -> None:
    """Read a freqtrade bot's database. The bot may keep running."""
    from tradelore.adapters.brokers.freqtrade import fetch
    from tradelore.adapters.importers.options import parse_options

    options = parse_options(account=account)
    rounds.keep_in_sync(run, lambda _: fetch(database, options), every, dry_run)
