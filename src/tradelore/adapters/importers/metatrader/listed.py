"""The positions that a report lists itself, closed and open."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from tradelore.adapters.importers.metatrader.cells import CellReader, Deal, is_trade, parse_ticket
from tradelore.adapters.importers.metatrader.position import Position, pro_rata
from tradelore.adapters.importers.reading.record import Record
from tradelore.core.domain.symbols import parse_symbol
from tradelore.core.domain.values import parse_side


def open_position(record: Record, cells: CellReader) -> Position:
    return Position(
        record=record,
        ticket=record.required(parse_ticket, "Position"),
        symbol=record.required(parse_symbol, "Symbol"),
        side=record.required(parse_side, "Type"),
        status="open",
        opened_at=cells.time(record, "Time"),
        entry_price=record.required(cells.numbers.read, "Price"),
        volume=record.required(cells.volumes, "Volume")[0],
    )


def closed_positions(records: Sequence[Record], deals: Sequence[Deal], cells: CellReader) -> list[Position]:
    positions = [_closed_position(record, cells) for record in records if is_trade(record)]
    if fees := sum((deal.fee for deal in deals), Decimal(0)):
        # This table has no Fee column. Its commissions show whether the fees are among them.
        listed = sum((cells.cost(record, "Commission") for record in records), Decimal(0))
        beyond_commission = listed - sum(deal.commission for deal in deals)
        if abs(beyond_commission) < abs(beyond_commission - fees):
            _add_fees(positions, deals)
    return positions


def _closed_position(record: Record, cells: CellReader) -> Position:
    """A position closed in part is listed here too, and counts as closed for that part, as in the report."""
    position = open_position(record, cells)
    position.status = "closed"
    position.closed_at = cells.time(record, "Close Time", position.opened_at)
    if position.opened_at and position.closed_at < position.opened_at:
        problem = f"{record.values['Close Time']} is before the opening time; export the report again"
        raise record.source.error(problem, record.place, "Close Time")
    position.exit_price = record.required(cells.numbers.read, "Close Price")
    closed, whole = record.required(cells.volumes, "Volume")
    position.open_volume = max(whole - closed, Decimal(0))
    position.costs = cells.cost(record, "Commission") + cells.cost(record, "Swap")
    position.profit = record.required(cells.numbers.read, "Profit")
    return position


def _add_fees(positions: Sequence[Position], deals: Sequence[Deal]) -> None:
    """An entry names its position. An exit does not, so its fee is shared by those that closed with it."""
    by_ticket = {position.ticket: position for position in positions}
    by_exit = defaultdict(list)
    for position in positions:
        by_exit[position.symbol, position.closed_at].append(position)
    for deal in (deal for deal in deals if deal.fee):
        if deal.direction == "in":
            payers = [by_ticket[deal.order]] if deal.order in by_ticket else []
        else:
            payers = [position for position in by_exit[deal.symbol, deal.time] if position.side != deal.side]
        fee, volume = deal.fee, sum((position.volume for position in payers), Decimal(0))
        for position in payers:
            share = pro_rata(fee, position.volume, volume)
            position.costs += share
            fee, volume = fee - share, volume - position.volume
