"""A MetaTrader 5 history report as trades: one a position, under the ticket of the order that opened it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from tradelore.adapters.importers.metatrader.cells import CellReader, parse_ticket, trades_among
from tradelore.adapters.importers.metatrader.comments import signal_of
from tradelore.adapters.importers.metatrader.deals import Deal
from tradelore.adapters.importers.metatrader.layout import (
    NO_TOTAL,
    TOTAL,
    Account,
    Report,
    account_of,
    is_history_report,
    read_report,
)
from tradelore.adapters.importers.metatrader.listed import closed_positions, open_position
from tradelore.adapters.importers.metatrader.pairing import paired
from tradelore.adapters.importers.metatrader.position import (
    HALF_A_CENT,
    Position,
    folded_positions,
    realised,
    ticket_of,
    warn_of_parts,
)
from tradelore.adapters.importers.metatrader.tester import tested_trades
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.importers.reading.table import Table
from tradelore.adapters.importers.reconcile import reconcile
from tradelore.core.domain.history import History, SourceTrade
from tradelore.core.domain.values import UNKNOWN


def read_mt5_report(table: Table, options: Options) -> History | None:
    """None if the table is not a history report."""
    if not is_history_report(table):
        return None
    source = table.source
    return History(source.name, "MetaTrader 5 history report", _read(table, options), source.remarks)


def account_fields(source: Source, account: Account | None, options: Options) -> dict[str, Any]:
    if account is None:
        if not (options.account and options.currency):
            source.assume(
                "The report's heading is missing, so it names no account or currency; to match trades "
                "from a whole report, give --account mt5-LOGIN and --currency."
            )
        return {"account": options.account or "mt5", "currency": options.currency or UNKNOWN}
    return {
        "account": options.account or f"mt5-{account.login}",
        "currency": account.currency,
        "provenance": "paper" if account.is_demo else "imported",
    }


def report_trades(
    source: Source, report: Report, account: Account | None, cells: CellReader, options: Options
) -> Iterator[SourceTrade]:
    deals = [cells.deal(record) for record in trades_among(report.tables["deals"])]
    entries: dict[str, list[Deal]] = defaultdict(list)
    for deal in deals:
        if deal.direction in ("in", "in/out"):
            entries[ticket_of(deal)].append(deal)
    orders = {record.required(parse_ticket, "Order"): record for record in report.tables["orders"]}
    positions = _by_id(_positions(report, deals, account, cells))
    common = account_fields(source, account, options)
    for trade_id, position in positions.items():
        position.opening = [deal for deal in entries.get(position.ticket, ()) if deal.side == position.side]
        order = orders.get(position.ticket) if trade_id == position.ticket else None
        if (deals or account) and not position.opening and trade_id == position.ticket:
            position.whole = False
        # Where the deal that opened it is missing, a closing deal's comment must not stand in.
        own_row = None if "Deal" in position.record.values else position.record
        signal = signal_of(*(deal.record for deal in position.opening), order, own_row)
        # A position's own S / L is its last one, often trailed into profit.
        stop = position.entry_stop(cells.cost(order, "S / L") if order else None)
        yield position.trade(signal, common | {"id": trade_id, "stop_price": stop})
    warn_of_parts(source, positions.values())
    _check_total(source, report, positions.values(), entries, cells)


def _read(table: Table, options: Options) -> Iterator[SourceTrade]:
    source, account = table.source, account_of(table)
    report = read_report(table, options.progress)
    if report.total is None and account and table.separator:
        raise source.error("is cut off: the report ends before its results; export it again")
    cells = CellReader(source, report.records, options, table.separator)
    if account is None and any(record.values.get("Deal") == "1" for record in report.tables["deals"]):
        source.assume("The deals are numbered from 1, so they were taken for a Strategy Tester run.")
        yield from tested_trades(source, report, cells, options)
    else:
        yield from report_trades(source, report, account, cells, options)


def _positions(
    report: Report, deals: Sequence[Deal], account: Account | None, cells: CellReader
) -> list[Position]:
    still_open = [open_position(record, cells) for record in report.tables["open"]]
    if not report.tables["positions"] and any(deal.direction != "in" for deal in deals):
        return _from_deals(deals, still_open, account.is_hedging if account else None)
    closed = closed_positions(report.tables["positions"], deals, cells)
    # The part after a reversal may be listed under the first ticket, but it is the reversing order's.
    reversals = {(deal.symbol, deal.side, deal.time): deal for deal in deals if deal.direction == "in/out"}
    for position in (*closed, *still_open):
        if position.opened_at and (
            deal := reversals.get((position.symbol, position.side, position.opened_at))
        ):
            position.ticket = ticket_of(deal)
    counted = {(position.ticket, position.side) for position in closed if position.open_volume}
    return closed + [position for position in still_open if (position.ticket, position.side) not in counted]


def _from_deals(
    deals: Sequence[Deal], still_open: Sequence[Position], is_hedging: bool | None
) -> list[Position]:
    source, positions = deals[0].record.source, []
    unmatched = {position.ticket: position for position in still_open}
    # A netting position that was opened before the report is listed under a ticket that no deal has.
    entered = {ticket_of(deal) for deal in deals}
    earlier = {(each.symbol, each.side): each.ticket for each in still_open if each.ticket not in entered}
    for position in (each for group in paired(deals, is_hedging) for each in folded_positions(group)):
        if position.opened_at is None:
            source.warn(
                "Some deals close positions that were opened before the report begins. This layout does not "
                "name those positions, so a report that reaches further back would add them again; "
                "import only one."
            )
        if position.closed_at is None:
            if position.ticket not in unmatched and not is_hedging:
                position.ticket = earlier.pop((position.symbol, position.side), position.ticket)
            # One that is not listed was closed after the last day, and must not stay open in the book.
            position.whole = unmatched.pop(position.ticket, None) is not None
        if position.whole or position.status != "open":
            positions.append(position)
        else:
            source.skip("entries that the file neither closes nor lists as open")
    return [*positions, *unmatched.values()]


def _by_id(positions: Iterable[Position]) -> dict[str, Position]:
    """Without the deals, the later parts of a reversed position can only add their opening time."""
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


def _check_total(
    source: Source,
    report: Report,
    positions: Collection[Position],
    entries: Mapping[str, Sequence[Deal]],
    cells: CellReader,
) -> None:
    if report.total is None:
        source.warn(NO_TOTAL)
        return
    printed, found = cells.amount(report.total, TOTAL), realised(positions)
    unrealised = entries.keys() - {position.ticket for position in positions if position.status != "open"}
    # Positions folded from deals carry their own costs; listed ones leave them to their entry deals.
    prepaid = sum(position.costs for position in positions if position.status == "open") or sum(
        (deal.commission + deal.fee for order in unrealised for deal in entries[order]), Decimal(0)
    )
    if prepaid and abs(found + prepaid - printed) <= HALF_A_CENT:
        source.warn(
            f"The report's net profit of {printed} includes {prepaid} of commission on positions that "
            "it does not close; that counts when they close."
        )
        reconcile(source, "The positions and that commission", found + prepaid, printed, HALF_A_CENT)
    else:
        reconcile(source, "The positions", found, printed, HALF_A_CENT)
