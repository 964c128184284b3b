"""`sync ib`."""

from functools import partial
from typing import Annotated

import typer

from tradelore.core.domain.errors import InputError
from tradelore.interfaces.cli.commands.sync import rounds
from tradelore.interfaces.cli.options import option
from tradelore.interfaces.cli.run import Run, command

_PORTS = "TWS uses 7496, or 7497 for paper; the Gateway 4001 or 4002."


@command
def ib(
    run: Run,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where TWS or the Gateway runs.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65_535, metavar="N", help=_PORTS)] = 7497,
    client_id: Annotated[
        int, typer.Option(min=1, max=2**31 - 1, metavar="N", help="One that no other program uses.")
    ] = 77,
    timezone: Annotated[str | None, option("The gateway's, if not this machine's.", "ZONE")] = None,
    gap_filled: Annotated[
        bool, typer.Option("--gap-filled", help="The days that it missed have been imported.")
    ] = False,
    account: rounds.Account = None,
    every: rounds.Every = None,
    dry_run: rounds.DryRun = False,
) -> None:
    """Read Interactive Brokers' executions and orders from TWS or the Gateway."""
    from tradelore.adapters.brokers.ib import fetch
    from tradelore.adapters.brokers.ib_gateway import Gateway
    from tradelore.adapters.importers.options import parse_options

    if gap_filled and every:
        raise InputError("--gap-filled would also pass later gaps; run it once, without --every")
    gateway = Gateway(host=host, port=port, client_id=client_id)
    options = parse_options(account=account, timezone=timezone)
    rounds.keep_in_sync(run, partial(fetch, gateway, options, gap_filled=gap_filled), every, dry_run)
