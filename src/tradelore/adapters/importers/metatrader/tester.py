"""A MetaTrader 5 Strategy Tester report, which lists deals but no positions, and what any tester run is."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

from tradelore.adapters.importers.identity import fingerprint
from tradelore.adapters.importers.labels import signal_from
from tradelore.adapters.importers.metatrader.cells import CellReader, parse_ticket, trades_among
from tradelore.adapters.importers.metatrader.comments import signal_of, without_counters
from tradelore.adapters.importers.metatrader.layout import (
    NO_TOTAL,
    TOTAL,
    Report,
    is_amount,
    is_tester_report,
    printed_total,
    read_report,
)
from tradelore.adapters.importers.metatrader.pairing import paired
from tradelore.adapters.importers.metatrader.position import Position, folded_positions
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.importers.reading.table import Row, Table
from tradelore.adapters.importers.reconcile import reconcile
from tradelore.core.domain.history import History, SourceTrade
from tradelore.core.domain.values import UNKNOWN

_CURRENCY = re.compile("[A-Z]{3,4}")
_LONGEST_NAME = 100
_TOLERANCE = Decimal("0.01")
"""MetaTrader 4 rounds the total apart from the balance."""


def read_mt5_tester(table: Table, options: Options) -> History | None:
    if not is_tester_report(table):
        return None
    source = table.source
    return History(source.name, "MetaTrader 5 Strategy Tester report", _read(table, options), source.remarks)


def run_fields(expert: str | None, positions: Sequence[Position], options: Options) -> dict[str, Any]:
    """Every run numbers its orders from the start, so its account is named after what it did."""
    terms = (
        term
        for each in sorted(positions, key=lambda position: position.ticket)
        for term in (each.ticket, each.side, each.volume, each.entry_price, each.profit + each.costs)
    )
    name = f"backtest-{(expert or 'metatrader')[:_LONGEST_NAME]}-{fingerprint(*terms)[:8]}"
    return {"account": options.account or name, "provenance": "backtest"}


def check_run(source: Source, positions: Sequence[Position], closes: int, printed: Decimal | None) -> None:
    """The tester closes all that it opens, unless it was stopped. Then its total still holds."""
    found = sum((position.profit + position.costs for position in positions), Decimal(0))
    unfinished = sum(position.closed_at is None or not position.whole for position in positions)
    if unfinished and (printed is None or abs(found - printed) > _TOLERANCE):
        raise source.error("is cut off or edited: some of its orders have no counterpart; save it again")
    source.skip("positions that the test left open", sum(each.status == "open" for each in positions))
    if not unfinished and closes != len(positions):
        source.warn(
            f"The tester counts each of its {closes:,} closes as a trade. Partial closes and rollovers were "
            f"joined to their positions, which makes {len(positions):,}."
        )
    if printed is None:
        source.warn(NO_TOTAL)
    else:
        reconcile(source, "The positions", found, printed, _TOLERANCE)


def tested_trades(
    source: Source, report: Report, cells: CellReader, options: Options
) -> Iterator[SourceTrade]:
    deals = [cells.deal(record) for record in trades_among(report.tables["deals"])]
    positions = [position for group in paired(deals) for position in folded_positions(group)]
    orders = {record.required(parse_ticket, "Order"): record for record in report.tables["orders"]}
    expert, currency = _settings(report.heading)
    printed = cells.amount(report.total, TOTAL) if report.total else None
    check_run(source, positions, sum(deal.direction != "in" for deal in deals), printed)
    positions = [position for position in positions if position.status != "open"]
    common = run_fields(expert, positions, options)
    common["currency"] = currency or options.currency or UNKNOWN
    signals = [signal_of(position.record, orders.get(position.ticket)) or "" for position in positions]
    stems = without_counters(signals)
    for position, signal in zip(positions, signals, strict=True):
        order = orders.get(position.ticket)
        stop = position.entry_stop(cells.cost(order, "S / L") if order else None)
        yield position.trade(stems.get(signal, signal) or expert, common | {"stop_price": stop})


def _read(table: Table, options: Options) -> Iterator[SourceTrade]:
    source, report = table.source, read_report(table, options.progress)
    # The counts of bars and ticks look the same, but the row below the net profit has a drawdown in per cent.
    above = (row for row, (_, below) in pairwise(report.heading) if "%" in "".join(below[3:4]))
    report.total = next(filter(None, (printed_total(table, row) for row in above)), None)
    cells = CellReader(source, report.records, options, table.separator)
    if not report.tables["deals"] and (report.total is None or cells.amount(report.total, TOTAL)):
        raise source.error(
            "is a Strategy Tester report without its deals; save one from the Backtest tab of a single test"
        )
    yield from tested_trades(source, report, cells, options)


def _settings(heading: Sequence[Row]) -> tuple[str | None, str | None]:
    """The expert is the first setting, and the currency is the one before the deposit."""
    pairs = [cells[1] for _, cells in heading if len(cells) == 2]
    codes = (code for code, deposit in pairwise(pairs) if _CURRENCY.fullmatch(code) and is_amount(deposit))
    return signal_from(pairs[0]) if pairs else None, next(codes, None)
