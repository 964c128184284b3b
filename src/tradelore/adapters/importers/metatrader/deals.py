"""One position's deals, as the fills that the engine folds into trades."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from tradelore.adapters.importers.reading.record import Record
from tradelore.core.domain.fills import Fill
from tradelore.core.domain.trade import direction
from tradelore.core.domain.values import Side

OPPOSITE: dict[Side, Side] = {"long": "short", "short": "long"}

_ZERO = Decimal(0)


@dataclass(frozen=True, slots=True, kw_only=True)
class Deal:
    record: Record
    ticket: str
    order: str | None = None
    time: datetime
    symbol: str
    side: Side
    """Long for a buy, whether it opens or closes."""
    direction: str
    volume: Decimal
    """Zero if it only moves money: a commission booked apart, or either half of a rollover."""
    price: Decimal
    commission: Decimal = _ZERO
    fee: Decimal = _ZERO
    swap: Decimal = _ZERO
    profit: Decimal = _ZERO

    @property
    def net(self) -> Decimal:
        return self.profit + self.commission + self.fee + self.swap


def in_order(deal: Deal) -> tuple[datetime, int]:
    return deal.time, int(deal.ticket)


def fills_of(deals: Sequence[Deal]) -> Iterator[tuple[Fill, Deal]]:
    """`deals` are one position's, in order. A charge booked just before or after it is moved inside it."""
    traded = [deal for deal in deals if deal.volume]
    has_charges = len(traded) < len(deals)
    for deal in deals:
        if not deal.volume:
            at = max(deal.time, traded[0].time) if traded and traded[0].direction == "in" else deal.time
            at = min(at, traded[-1].time) if traded and traded[-1].direction != "in" else at
            yield replace(_fill(deal), at=at, rank=1), deal
        elif deal.direction == "in/out" and deal.swap:  # Commission is shared, but swap is the old side's.
            charge = replace(deal, volume=_ZERO, commission=_ZERO, fee=_ZERO, profit=_ZERO)
            yield replace(_fill(charge), id=f"{deal.ticket}-swap", rank=-1), charge
            yield _fill(replace(deal, swap=_ZERO)), deal
        elif has_charges and deal is traded[-1] and deal.direction != "in":
            yield replace(_fill(deal), rank=2), deal
        else:
            yield _fill(deal), deal


def point_value(deals: Sequence[Deal]) -> Decimal | None:
    """What a lot gained as the price rose by one, from deals that go from flat to flat, if they show it."""
    if sum(direction(deal.side) * deal.volume for deal in deals):
        return None
    moved = -sum((direction(deal.side) * deal.volume * deal.price for deal in deals), _ZERO)
    profit = sum((deal.profit for deal in deals), _ZERO)
    # Cents, exchange rates and the way a close-by is priced would swamp a small net result.
    is_clear = abs(profit) >= max(Decimal("0.2"), sum((abs(deal.profit) for deal in deals), _ZERO) / 4)
    if not is_clear or profit * moved <= 0 or any(deal.direction == "out by" for deal in deals):
        return None
    return profit / moved


def _fill(deal: Deal) -> Fill:
    closes = bool(deal.volume) and deal.direction != "in"
    return Fill(
        id=deal.ticket,
        symbol=deal.symbol,
        side="buy" if deal.side == "long" else "sell",
        quantity=deal.volume,
        price=deal.price,
        at=deal.time,
        reduce_only=closes and deal.direction != "in/out",
        closes=None if closes else _ZERO,
        fees=(deal.profit if closes else 0) - deal.net,
        gross_pnl=deal.profit if closes else None,
    )
