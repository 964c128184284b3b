"""A history report as trades: one a position, under the position's ticket."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal, localcontext
from typing import Any

from tradelore.adapters.importers.metatrader.cells import CellReader, Deal, is_trade, parse_ticket, signal_of
from tradelore.adapters.importers.metatrader.layout import (
    TOTAL,
    Account,
    Report,
    account_of,
    is_history_report,
    read_report,
)
from tradelore.adapters.importers.metatrader.listed import closed_positions, open_position
from tradelore.adapters.importers.metatrader.netting import folded_positions
from tradelore.adapters.importers.metatrader.position import Position
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.record import Record, source_trade
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.importers.reading.table import Table
from tradelore.adapters.importers.reconcile import reconcile
from tradelore.core.domain.history import History, SourceTrade
from tradelore.core.domain.trade import direction
from tradelore.core.domain.values import MONEY, UNKNOWN, UNLABELLED

_HALF_A_CENT = Decimal("0.005")


def read_mt5_report(table: Table, options: Options) -> History | None:
    """None if the table is not a history report."""
    if not is_history_report(table):
        return None
    source = table.source
    return History(source.name, "MetaTrader 5 history report", _trades(table, options), source.remarks)


def _trades(table: Table, options: Options) -> Iterator[SourceTrade]:
    with localcontext(MONEY):
        trades = _read(table, options)
    yield from trades


def _read(table: Table, options: Options) -> list[SourceTrade]:
    source, account = table.source, account_of(table)
    report = read_report(table, options.progress)
    if report.total is None and account and table.separator:
        raise source.error("is cut off: the report ends before its results; export it again")
    cells = CellReader(table, report, options)
    deals = [cells.deal(record) for record in report.tables["deals"] if is_trade(record)]
    entries: dict[str | None, list[Deal]] = defaultdict(list)
    for deal in deals:
        if deal.direction in ("in", "in/out"):
            entries[deal.order].append(deal)
    orders = {record.required(parse_ticket, "Order"): record for record in report.tables["orders"]}
    positions = _by_id(_positions(report, deals, cells))
    common = _account_fields(source, account, options)
    trades = []
    for trade_id, position in positions.items():
        # The later part of a reversed position shares its ticket, but not its opening order.
        opening = [deal for deal in entries.get(position.ticket, ()) if deal.side == position.side]
        order = orders.get(position.ticket) if trade_id == position.ticket else None
        if (deals or account) and not opening and trade_id == position.ticket:
            position.whole = False
        fields = _fields(position, opening, order, cells) | common | {"id": trade_id}
        trades.append(source_trade(source, position.record.place, fields, whole=position.whole))
    _warn_of_parts(source, positions.values())
    _check_total(source, report, positions.values(), entries, cells)
    return trades


def _positions(report: Report, deals: Sequence[Deal], cells: CellReader) -> list[Position]:
    still_open = [open_position(record, cells) for record in report.tables["open"]]
    if not report.tables["positions"] and any(deal.direction != "in" for deal in deals):
        return folded_positions(deals, still_open)
    closed = closed_positions(report.tables["positions"], deals, cells)
    counted = {(position.ticket, position.side) for position in closed if position.open_volume}
    return closed + [position for position in still_open if (position.ticket, position.side) not in counted]


def _by_id(positions: Iterable[Position]) -> dict[str, Position]:
    """A reversal on a netting account can keep the ticket. Its later parts add their opening time."""
    found: dict[str, Position] = {}
    for position in sorted(positions, key=lambda position: str(position.opened_at)):
        trade_id, first = position.ticket, found.get(position.ticket)
        if first and (first.side, first.opened_at) != (position.side, position.opened_at):
            digits = "".join(filter(str.isdecimal, position.record.values["Time"]))
            trade_id = f"{position.ticket}-{position.side}-{digits}"
        earlier = found.setdefault(trade_id, position)
        if position.status != "open" and earlier.record.values != position.record.values:
            problem = (
                f"{earlier.record.place} has other values for {position.ticket}; export the report again"
            )
            raise position.record.source.error(problem, position.record.place, "Position")
    return found


def _account_fields(source: Source, account: Account | None, options: Options) -> dict[str, Any]:
    if account is None:
        source.warn(
            "The report's heading is missing, so its account and currency are unknown; to match trades "
            "from a whole report, give --account mt5-LOGIN."
        )
        return {"account": options.account or "mt5", "currency": UNKNOWN}
    return {
        "account": options.account or f"mt5-{account.login}",
        "currency": account.currency,
        "provenance": "paper" if account.is_demo else "imported",
    }


def _fields(
    position: Position, opening: Sequence[Deal], order: Record | None, cells: CellReader
) -> dict[str, Any]:
    has_result = position.status != "open"
    # Where the deal that opened it is missing, a closing deal's comment must not stand in.
    own_row = None if "Deal" in position.record.values and not opening else position.record
    return {
        "symbol": position.symbol,
        "side": position.side,
        "signal": signal_of(*(deal.record for deal in opening), order, own_row) or UNLABELLED,
        "status": position.status,
        "opened_at": position.opened_at,
        "closed_at": position.closed_at,
        "entry_price": position.entry_price,
        "exit_price": position.exit_price,
        "stop_price": _entry_stop(position, opening, order, cells),
        "quantity": position.volume,
        "fees": 0 - position.costs if has_result else None,
        "pnl": position.profit + position.costs if has_result else None,
    }


def _entry_stop(
    position: Position, opening: Sequence[Deal], order: Record | None, cells: CellReader
) -> Decimal | None:
    """The opening order's stop. A position's own S / L is its last one, often trailed into profit."""
    stop = order.optional(cells.numbers.read, "S / L") if order else None
    was_added_to = sum(deal.volume for deal in opening) < position.volume
    if not stop or position.entry_price is None or was_added_to:
        return None
    return stop if direction(position.side) * (position.entry_price - stop) > 0 else None


def _warn_of_parts(source: Source, positions: Iterable[Position]) -> None:
    cut_off = in_part = 0
    for position in positions:
        cut_off += not position.whole
        in_part += position.status == "closed" and position.open_volume > 0
    if cut_off:
        source.warn(
            "Positions that reach outside the report's dates may lack their signal, stop or costs: "
            f"{cut_off:,}. Export All History to complete them."
        )
    if in_part:
        source.warn(
            f"Positions closed only in part count with that part until a report has the rest: {in_part:,}."
        )


def _check_total(
    source: Source,
    report: Report,
    positions: Collection[Position],
    entries: Mapping[str | None, Sequence[Deal]],
    cells: CellReader,
) -> None:
    if report.total is None:
        source.warn("The report prints no total, so the trades could not be checked against one.")
        return
    printed = report.total.required(cells.numbers.read, TOTAL)
    realised = [position for position in positions if position.status != "open"]
    found = sum((position.profit + position.costs for position in realised), Decimal(0))
    unrealised = entries.keys() - {position.ticket for position in realised}
    # Positions folded from deals carry their own costs; listed ones leave them to their entry deals.
    prepaid = sum(position.costs for position in positions if position.status == "open") or sum(
        deal.commission + deal.fee for order in unrealised for deal in entries[order]
    )
    if prepaid and abs(found + prepaid - printed) <= _HALF_A_CENT:
        source.warn(
            f"The report's net profit of {printed} includes {prepaid} of commission on positions that "
            "it does not close; that counts when they close."
        )
    else:
        reconcile(source, "The positions", found, printed, _HALF_A_CENT)
