"""Positions folded from deals, for old reports that list none.

A netting account holds one position a symbol, so a position runs from flat to flat. Old reports do
not say which of a hedging account's positions a deal closes; those that overlap on one side merge.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from tradelore.adapters.importers.metatrader.cells import Deal
from tradelore.adapters.importers.metatrader.position import Position, pro_rata
from tradelore.adapters.importers.reading.numbers import rounded
from tradelore.core.domain.values import Side

_OPPOSITE: dict[Side, Side] = {"long": "short", "short": "long"}


@dataclass(slots=True)
class _Holding:
    position: Position
    entered: Decimal = Decimal(0)
    entry_value: Decimal = Decimal(0)
    exited: Decimal = Decimal(0)
    exit_value: Decimal = Decimal(0)

    def enter(self, deal: Deal, volume: Decimal, costs: Decimal) -> None:
        self.entered += volume
        self.entry_value += volume * deal.price
        position = self.position
        position.volume, position.entry_price = self.entered, rounded(self.entry_value / self.entered)
        position.open_volume += volume
        position.costs += costs

    def exit(self, deal: Deal, volume: Decimal, costs: Decimal) -> None:
        self.exited += volume
        self.exit_value += volume * deal.price
        position = self.position
        position.open_volume -= volume
        position.costs += costs
        position.profit += deal.profit
        if position.open_volume > 0:
            position.status = "partial"
            return
        position.whole = position.whole and not position.open_volume
        position.status = "reversed" if deal.direction == "in/out" else "closed"
        position.volume, position.exit_price = self.exited, rounded(self.exit_value / self.exited)
        position.closed_at, position.open_volume = deal.time, Decimal(0)


def folded_positions(deals: Iterable[Deal], still_open: Sequence[Position]) -> list[Position]:
    """`still_open` is the report's own list of open positions."""
    positions: list[Position] = []
    held: dict[tuple[str, Side], _Holding] = {}
    for deal in sorted(deals, key=lambda deal: (deal.time, int(deal.ticket))):
        volume, charges = deal.volume, deal.commission + deal.fee
        if deal.direction != "in":
            key = deal.symbol, _OPPOSITE[deal.side]
            holding = held.pop(key, None) or _unopened(deal)
            closing = volume
            if deal.direction == "in/out" and holding.entered:
                closing = min(volume, holding.position.open_volume)
            share = pro_rata(charges, closing, volume)
            holding.exit(deal, closing, share + deal.swap)
            volume, charges = volume - closing, charges - share
            if holding.position.open_volume:
                held[key] = holding
            else:
                positions.append(holding.position)
        else:
            charges += deal.swap + deal.profit
        if volume:
            if (deal.symbol, _OPPOSITE[deal.side]) in held:
                deal.record.source.warn(
                    "The report is from a hedging account and lists no positions, so those that overlap on "
                    "one side of a symbol were merged; a current terminal exports them apart."
                )
            held.setdefault((deal.symbol, deal.side), _opened(deal)).enter(deal, volume, charges)
    listed = {(position.symbol, position.side) for position in still_open}
    for key, holding in held.items():
        # One that is not listed was closed after the report's last day, and must not stay open in the book.
        holding.position.whole = key in listed
        if key in listed or holding.exited:
            positions.append(holding.position)
    return positions + [position for position in still_open if (position.symbol, position.side) not in held]


def _opened(deal: Deal) -> _Holding:
    ticket = deal.order if deal.order not in (None, "0") else None
    return _Holding(
        Position(
            record=deal.record,
            ticket=ticket or f"deal-{deal.ticket}",
            symbol=deal.symbol,
            side=deal.side,
            status="open",
            volume=deal.volume,
            opened_at=deal.time,
        )
    )


def _unopened(deal: Deal) -> _Holding:
    deal.record.source.warn(
        "Some deals close positions that were opened before the report begins. This layout does not name "
        "those positions, so a report that reaches further back would add them again; import only one."
    )
    return _Holding(
        Position(
            record=deal.record,
            ticket=f"deal-{deal.ticket}",
            symbol=deal.symbol,
            side=_OPPOSITE[deal.side],
            status="open",
            volume=deal.volume,
            whole=False,
        )
    )
