"""A running bot's database. It is read whole each time, since any trade in it may still change."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tradelore.adapters.importers.freqtrade.database import read_database
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.database import open_database
from tradelore.adapters.importers.reading.source import open_source
from tradelore.core.domain.history import History, SourceTrade


def fetch(path: Path, options: Options) -> History:
    source = open_source(path)
    history = None
    if source.container == "sqlite":
        with open_database(source) as database:
            history = read_database(database, options)
    if history is None:
        raise source.error("is not a freqtrade database; give one like tradesv3.sqlite")
    history.trades = _noting_accounts(history, history.trades)
    return history


def _noting_accounts(history: History, trades: Iterable[SourceTrade]) -> Iterator[SourceTrade]:
    for each in trades:
        history.complete[each.trade.account] = each.trade.provenance
        yield each
