"""Names for a backtest and its trades, where the export gives none that lasts.

Both come from the trades themselves. A trade's id covers its exit too, so two backtests that take the same
entry never overwrite each other.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tradelore.adapters.importers.identity import Occurrences, fingerprint
from tradelore.adapters.importers.reading.record import source_trade
from tradelore.adapters.importers.reading.source import Source
from tradelore.core.domain.history import SourceTrade

_CONTENT = ("side", "entry_price", "exit_price", "quantity", "pnl")


class Closed(NamedTuple):
    place: str
    fields: dict[str, Any]
    stamp: str
    """Its opening time, as written."""
    name: str = ""
    """What else tells it from the same trade of another strategy or account."""

    @property
    def digest(self) -> str:
        return fingerprint(self.stamp, self.name, *(self.fields[each] for each in _CONTENT))


def run_account(platform: str, trades: Sequence[Closed]) -> str:
    return f"backtest-{platform}-{fingerprint(*sorted(each.digest for each in trades))[:10]}"


def identified(
    source: Source, trades: Sequence[Closed], *, whole: bool = True, **shared: str
) -> Iterator[SourceTrade]:
    occurrences = Occurrences()
    for trade in trades:
        digest = trade.digest
        id = f"{trade.stamp}-{digest}-{occurrences.next(digest)}"
        yield source_trade(source, trade.place, {**trade.fields, **shared, "id": id}, whole=whole)
