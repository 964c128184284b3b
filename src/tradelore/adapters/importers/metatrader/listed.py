"""The positions that a report lists itself, closed and open."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from tradelore.adapters.importers.metatrader.cells import CellReader, is_nought, is_trade, parse_ticket
from tradelore.adapters.importers.metatrader.deals import Deal
from tradelore.adapters.importers.metatrader.position import Position
from tradelore.adapters.importers.reading.record import Record
from tradelore.core.domain.symbols import parse_symbol
from tradelore.core.domain.values import parse_side


def open_position(record: Record, cells: CellReader, ticket: str | None = None) -> Position:
    return Position(
        record=record,
        ticket=ticket or record.required(parse_ticket, "Position"),
        symbol=record.required(parse_symbol, "Symbol"),
        side=record.required(parse_side, "Type"),
        status="open",
        opened_at=cells.time(record, "Time"),
        entry_price=record.required(cells.numbers.read, "Price"),
        volume=_volumes(record, cells)[0],
    )


def closed_positions(records: Sequence[Record], deals: Sequence[Deal], cells: CellReader) -> list[Position]:
    positions = [closed_position(record, cells) for record in records if is_trade(record)]
    if fees := sum((deal.fee for deal in deals), Decimal(0)):
        # This table has no Fee column. Its commissions show whether the fees are among them.
        listed = sum((cells.cost(record, "Commission") for record in records), Decimal(0))
        beyond_commission = listed - sum(deal.commission for deal in deals)
        if abs(beyond_commission) < abs(beyond_commission - fees):
            _add_fees(positions, deals)
    return positions


def closed_position(record: Record, cells: CellReader, ticket: str | None = None) -> Position:
    """A position closed in part is listed here too, and counts as closed for that part, as in the report."""
    position = open_position(record, cells, ticket)
    position.status = "closed"
    position.closed_at = cells.time(record, "Close Time", position.opened_at)
    if position.opened_at and position.closed_at < position.opened_at:
        problem = f"{record.values['Close Time']} is before the opening time; export the report again"
        raise record.source.error(problem, record.place, "Close Time")
    position.exit_price = record.required(cells.numbers.read, "Close Price")
    closed, whole = _volumes(record, cells)
    position.open_volume = max(whole - closed, Decimal(0))
    position.costs = sum((cells.cost(record, name) for name in ("Commission", "Fee", "Swap")), Decimal(0))
    position.profit = record.required(cells.numbers.read, "Profit")
    return position


def is_emptied(record: Record) -> bool:
    """MetaTrader 4 gives a close-by's volume and result to one of its two orders, and leaves this."""
    amounts = (record.values.get(name, "") for name in ("Commission", "Fee", "Swap", "Profit"))
    return is_nought(record, "Volume") and not "".join(amounts).strip("-0.,")


def _volumes(record: Record, cells: CellReader) -> tuple[Decimal, Decimal]:
    if is_nought(record, "Volume"):  # The other order of a close-by may still bear its swap.
        return Decimal(0), Decimal(0)
    return record.required(cells.volumes, "Volume")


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
        payers = [position for position in payers if position.volume]
        fee, volume = deal.fee, sum((position.volume for position in payers), Decimal(0))
        for position in payers:
            share = _pro_rata(fee, position.volume, volume)
            position.costs += share
            fee, volume = fee - share, volume - position.volume


def _pro_rata(charge: Decimal, volume: Decimal, whole_volume: Decimal) -> Decimal:
    """A volume's share of a charge, to the charge's own last digit but at least to the cent."""
    return (charge * volume / whole_volume).quantize(charge + Decimal("0.00"))
