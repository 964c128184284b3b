"""What a reader of outside files hands to the book or to a replay."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tradelore.core.domain.trade import Trade
from tradelore.core.operations.plans import CreatePlan

MAX_IMPORT_TRADES = 2_000_000


class SourceTrade(NamedTuple):
    """A trade as a file states it.

    `trade.account` and `trade.id` identify it for good: every export of the same trade must give
    the same pair, and no other trade may.
    """

    trade: Trade
    place: str
    """Where it stands in the file, for messages: "row 17"."""
    whole: bool = True
    """False when the export's date range cut off part of it. Such a copy can only close an open one."""


@dataclass(slots=True)
class History:
    """One file's trades. They are read lazily and once; `warnings` is complete only afterwards."""

    name: str
    """The file's name, without its folder."""
    format: str
    """What was detected, for people: "MetaTrader 5 history report"."""
    trades: Iterable[SourceTrade]
    warnings: list[str] = field(default_factory=list)
    """What was assumed, skipped or did not reconcile, a sentence each."""
    plans: Sequence[CreatePlan] = ()
