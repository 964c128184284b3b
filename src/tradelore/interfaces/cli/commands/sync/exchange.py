"""`sync exchange`."""

from functools import partial
from typing import Annotated

import typer

from tradelore.interfaces.cli.commands.sync import rounds
from tradelore.interfaces.cli.options import option
from tradelore.interfaces.cli.run import Run, command

_NAMES = "binance (spot), binanceusdm, binancecoinm, bybit, or another of ccxt's names."


@command
def exchange(
    run: Run,
    name: Annotated[str, typer.Argument(metavar="NAME", help=_NAMES)],
    symbol: Annotated[
        list[str] | None, option("Read this one, such as BTC/USDT. Repeat it.", "SYMBOL")
    ] = None,
    no_others: Annotated[
        bool, typer.Option("--no-others", help="The account trades only these, so it counts as read whole.")
    ] = False,
    paper: Annotated[bool, typer.Option("--paper", help="Read the exchange's demo or testnet.")] = False,
    account: rounds.Account = None,
    since: rounds.Since = None,
    every: rounds.Every = None,
    dry_run: rounds.DryRun = False,
) -> None:
    """Read a crypto exchange's fills and funding."""
    from tradelore.adapters.brokers.exchanges.feed import Feed
    from tradelore.adapters.brokers.exchanges.link import Credentials, Link
    from tradelore.adapters.importers.options import parse_option
    from tradelore.core.domain.symbols import parse_symbol
    from tradelore.core.domain.values import parse_label, parse_time
    from tradelore.service.imports.intents import follows_intent

    values = run.settings.values
    given = (values.broker_key, values.broker_secret, values.broker_password)
    credentials = Credentials(*(each.get_secret_value().strip() if each else None for each in given))
    feed = Feed(
        link=Link(name.lower(), credentials, is_paper=paper),
        account=parse_option("--account", parse_label, account),
        symbols=parse_option("--symbol", lambda names: sorted(set(map(parse_symbol, names))), symbol) or [],
        has_no_others=no_others,
        since=parse_option("--since", parse_time, since),
        follows_intent=partial(follows_intent, run.book),
    )
    rounds.keep_in_sync(run, feed.fetch, every, dry_run)
    if feed.failure and every is None:
        raise feed.failure
