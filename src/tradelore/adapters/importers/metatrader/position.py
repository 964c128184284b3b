"""A position, from whichever table tells it, and the trade that it becomes."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from tradelore.adapters.importers.metatrader.deals import Deal, fills_of
from tradelore.adapters.importers.reading.numbers import rounded
from tradelore.adapters.importers.reading.record import Record, source_trade
from tradelore.adapters.importers.reading.source import Source
from tradelore.core.domain.folding import fold
from tradelore.core.domain.history import SourceTrade
from tradelore.core.domain.trade import direction
from tradelore.core.domain.values import UNLABELLED, Side, Status

HALF_A_CENT = Decimal("0.005")

_ZERO = Decimal(0)


@dataclass(slots=True, kw_only=True)
class Position:
    record: Record
    """The row that stands for it."""
    ticket: str
    """That of the order that opened it."""
    symbol: str
    side: Side
    status: Status
    opened_at: datetime | None = None
    closed_at: datetime | None = None
    entry_price: Decimal | None = None
    exit_price: Decimal | None = None
    volume: Decimal
    open_volume: Decimal = _ZERO
    """What is left of it, if it has a result and yet is not flat."""
    profit: Decimal = _ZERO
    costs: Decimal = _ZERO
    """Commission, fee and swap, signed as in the report: a charge is negative."""
    whole: bool = True
    opening: Sequence[Deal] = ()
    """The deals of the order that opened it."""

    def entry_stop(self, stop: Decimal | None) -> Decimal | None:
        """The stop, if it can define 1 R: on the losing side, and for the whole of the position."""
        was_added_to = sum(deal.volume for deal in self.opening) < self.volume
        if not stop or self.entry_price is None or was_added_to:
            return None
        return stop if direction(self.side) * (self.entry_price - stop) > 0 else None

    def trade(self, signal: str | None, fields: Mapping[str, Any]) -> SourceTrade:
        has_result = self.status != "open"
        own = {
            "id": self.ticket,
            "symbol": self.symbol,
            "side": self.side,
            "signal": signal or UNLABELLED,
            "status": self.status,
            "opened_at": self.opened_at,
            "closed_at": self.closed_at,
            "entry_price": self.entry_price,
            "exit_price": self.exit_price,
            "quantity": self.volume or None,
            "fees": 0 - self.costs if has_result else None,
            "pnl": self.profit + self.costs if has_result else None,
        }
        return source_trade(self.record.source, self.record.place, {**own, **fields}, whole=self.whole)


def folded_positions(deals: Sequence[Deal], ticket: str | None = None) -> Iterator[Position]:
    """Of deals in order that never hold two positions at once. `ticket` names the first, if it is known."""
    pairs = sorted(fills_of(deals), key=lambda pair: pair[0].order)
    by_fill = {fill.id: deal for fill, deal in pairs}
    for trade, first, _, exits, fills, entries in fold(fill for fill, _ in pairs):
        deal = by_fill[first.id]
        # What a rollover realises came in as a charge, but is no cost.
        rolled = sum((by_fill[fill.id].profit for fill in fills if not fill.quantity), _ZERO)
        costs, volume = -(trade.fees or _ZERO) - rolled, trade.quantity or _ZERO
        closed = sum(fill.quantity for fill in fills if fill.reduce_only)
        yield Position(
            record=deal.record,
            ticket=ticket or (ticket_of(deal) if entries else f"deal-{deal.ticket}"),
            symbol=trade.symbol,
            side=trade.side,
            status=trade.status,
            opened_at=trade.opened_at,
            closed_at=trade.closed_at,
            entry_price=trade.entry_price and rounded(trade.entry_price),
            exit_price=rounded(trade.exit_price) if trade.is_finished and trade.exit_price else None,
            volume=volume,
            open_volume=volume - sum(exit.quantity or 0 for exit in exits),
            profit=_ZERO if trade.pnl is None else trade.pnl - costs,
            costs=costs,
            whole=bool(entries) and closed <= volume,
            opening=[by_fill[fill.id] for fill in entries if by_fill[fill.id].order == deal.order],
        )
        ticket = None


def ticket_of(opening: Deal) -> str:
    return opening.order if opening.order and opening.order != "0" else f"deal-{opening.ticket}"


def realised(positions: Iterable[Position]) -> Decimal:
    return sum((each.profit + each.costs for each in positions if each.status != "open"), _ZERO)


def warn_of_parts(source: Source, positions: Collection[Position]) -> None:
    if cut_off := sum(not position.whole for position in positions):
        source.warn(
            "Positions that reach outside the report's dates may lack their signal, stop, costs or a part: "
            f"{cut_off:,}. Export All History to complete them."
        )
    if in_part := sum(position.status == "closed" and position.open_volume > 0 for position in positions):
        source.warn(
            f"Positions closed only in part count with that part until a report has the rest: {in_part:,}."
        )
