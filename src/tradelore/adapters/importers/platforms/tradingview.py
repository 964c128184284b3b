"""TradingView's list of trades, from the Strategy Tester or from paper trading.

Each trade is an entry row and an exit row under one number. The result is net of commission.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from tradelore.adapters.importers.labels import signal_from
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.platforms.grid import Grid
from tradelore.adapters.importers.platforms.runs import Closed, identified, run_account
from tradelore.adapters.importers.platforms.tradingview_layout import find_list, unit_of
from tradelore.adapters.importers.platforms.words import is_entry, says_open, side_in
from tradelore.adapters.importers.reading.numbers import is_number, rounded
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.table import Table, column_key
from tradelore.adapters.importers.reconcile import reconcile
from tradelore.adapters.importers.timeframes import parse_timeframe
from tradelore.core.domain.history import History, SourceTrade
from tradelore.core.domain.symbols import canonical_symbol, parse_symbol
from tradelore.core.domain.values import UNKNOWN, UNLABELLED, shown
from tradelore.core.domain.wording import count

_NUMBERS = ("Price", "Size", "Value", "Net P&L", "Return", "Commission", "Cumulative P&L")
_HALF_CENT = Decimal("0.005")
_PERCENT_ROUNDING = 0.00006
_TICKER = re.compile(r"[A-Z][A-Z0-9_]+:[A-Z0-9][\w.!/&-]{0,40}")
_TICKER_IN_NAME = re.compile(r"_[A-Z][A-Z0-9]+_([A-Z0-9][A-Z0-9.!]*)_\d{4}-\d\d-\d\d")
_EXPORT_SUFFIX = re.compile(
    r"(?:_List_of_Trades.*|_\d{4}-\d\d-\d\d.*| ?\(\d+\))?(?:\.\w{1,4})*$", re.IGNORECASE
)
_BAR = re.compile(r"(\d{1,4}) ([smhdw])(?:econd|inute|our|ay|eek)s?")


class _Pair(NamedTuple):
    entry: Record
    exit: Record


def read_tradingview(table: Table, options: Options) -> History | None:
    header = find_list(table)
    if header is None:
        return None
    grid = Grid(header, options, _NUMBERS, ("Date and time",))
    kind = "paper trading history" if "Symbol" in header.columns else "list of trades"
    return History(grid.source.name, f"TradingView {kind}", _trades(grid), grid.source.remarks)


def _trades(grid: Grid) -> Iterator[SourceTrade]:
    source, stated, pairs = grid.source, _other_sheets(grid.header.table), _closed_pairs(grid)
    is_paper = "Symbol" in grid.header.columns
    symbol = None if is_paper else _stated_symbol(grid, stated)
    shared = {"currency": _currency(grid)} | ({} if is_paper else {"symbol": symbol or _guessed_symbol(grid)})
    bar = _bar_length(stated)
    trades = [_closed(grid, pair, bar) for pair in pairs]
    if shares := len(trades) - len({(each.stamp, each.name, each.fields["entry_price"]) for each in trades}):
        source.warn(
            f"Each partial exit is a trade, as TradingView counts it: {count(shares, 'trade')} "
            "had the same entry as another."
        )
    # A chart's backtest grows with every new bar, so only its first trade can name it.
    account = "tradingview-paper" if is_paper else run_account("tradingview", trades[:1])
    yield from identified(
        source,
        trades,
        # The same export under another file name must not contradict the symbol that the book has.
        whole=bool(is_paper or symbol or grid.options.timezone),
        account=grid.options.account or account,
        provenance="paper" if is_paper else "backtest",
        **shared,
    )
    _reconcile(grid, stated, pairs, sum((each.fields["pnl"] for each in trades), Decimal(0)))


def _closed_pairs(grid: Grid) -> list[_Pair]:
    """In the order of their numbers."""
    legs: dict[tuple[Decimal, str], dict[bool, Record]] = {}
    for record in grid.records():
        number = record.required(grid.numbers.read, "Trade number")
        pair = legs.setdefault((number, record.values.get("Symbol", "")), {})
        if (first := pair.setdefault(record.required(is_entry, "Type"), record)) is not record:
            problem = f"repeats the number and type of {first.place}; keep one export to a file"
            raise grid.source.error(problem, record.place)
    ordered = [pair for _, pair in sorted(legs.items())]
    for pair, after in zip(ordered, [*ordered[1:], {}], strict=False):
        if True not in pair or (False not in pair and False in after):
            problem = "has no other row of its trade, so the file is cut off or was edited; export it again"
            raise grid.source.error(problem, next(iter(pair.values())).place)
    pairs = [_Pair(pair[True], pair[False]) for pair in ordered if False in pair]
    closed = _without_open(grid, pairs)
    grid.source.skip("trades that are still open", len(ordered) - len(closed))
    return closed


def _without_open(grid: Grid, pairs: Sequence[_Pair]) -> list[_Pair]:
    """An open trade's exit has no time, or is dated at the last bar and called Open, as orders can be."""

    def has_no_time(exit: Record) -> bool:
        time = exit.values["Date and time"]
        return not any(map(str.isdecimal, time)) and (bool(time) or not is_number(exit.values["Price"]))

    timed = [pair for pair in pairs if not has_no_time(pair.exit)]
    marked = {pair.exit.place for pair in timed if says_open(pair.exit.values.get("Signal", ""))}
    if not marked or len(timed) < len(pairs):
        return timed
    stamps = [pair.exit.required(grid.stamp, "Date and time") for pair in timed]
    last = max(stamps)
    return [
        pair for pair, at in zip(timed, stamps, strict=True) if at < last or pair.exit.place not in marked
    ]


def _closed(grid: Grid, pair: _Pair, bar: timedelta | None) -> Closed:
    (entry, exit), number = pair, grid.numbers.read
    side = entry.required(side_in, "Type")
    if exit.required(side_in, "Type") != side:
        raise grid.source.error(
            f"is not on the side of its entry in {entry.place}; export it again", exit.place
        )
    opened_at = entry.required(grid.times.read, "Date and time")
    closed_at = exit.required(lambda cell: grid.times.read(cell, opened_at), "Date and time")
    # A backtest repeats the whole commission on both rows.
    fees = {abs(fee) for each in pair if (fee := each.optional(number, "Commission")) is not None}
    fields: dict[str, Any] = {
        "symbol": entry.required(parse_symbol, "Symbol") if "Symbol" in entry.values else "",
        "side": side,
        "signal": entry.optional(signal_from, "Signal") or UNLABELLED,
        "opened_at": opened_at,
        "closed_at": closed_at,
        "known_at": closed_at + bar if bar else None,
        "entry_price": rounded(entry.required(grid.money.price, "Price")),
        "exit_price": rounded(exit.required(grid.money.price, "Price")),
        "quantity": abs(exit.optional(number, "Size") or entry.optional(number, "Size") or 0) or None,
        "fees": sum(fees) if fees else None,
        "pnl": rounded(exit.required(number, "Net P&L")),
    }
    fields["net_return"] = _net_return(grid, pair, fields)
    name = f"{fields['symbol']} {fields['signal']}"
    return Closed(exit.place, fields, entry.required(grid.stamp, "Date and time"), name)


def _net_return(grid: Grid, pair: _Pair, fields: Mapping[str, Any]) -> float | None:
    """The printed one has two decimals. A size gives more, unless it is in contracts or another currency."""
    percent = pair.exit.optional(lambda cell: grid.numbers.read(cell.removesuffix("%").strip()), "Return")
    value = pair.entry.optional(grid.money.price, "Value")
    if percent is None:
        return float(fields["pnl"] / abs(value)) if value else None
    printed = float(percent) / 100
    for size in filter(None, (value, fields["entry_price"] * (fields["quantity"] or 0))):
        if abs((exact := float(fields["pnl"] / abs(size))) - printed) <= _PERCENT_ROUNDING:
            return exact
    return printed if printed * float(fields["pnl"]) > 0 else None


def _other_sheets(table: Table) -> dict[str, str]:
    """What a workbook's summaries and properties state, by name."""
    rows = [cells for sheet in table.sheets if sheet.sheet != table.sheet for _, cells in sheet.head]
    stated: dict[str, str] = {}
    for name, value, *_ in (cells for cells in rows if len(cells) > 1):
        stated.setdefault(column_key(name), value)
    return stated


def _stated_symbol(grid: Grid, stated: Mapping[str, str]) -> str | None:
    given = grid.options.symbol
    own = next(filter(_TICKER.fullmatch, (stated.get("symbol", ""), *stated.values())), None)
    if own and given and canonical_symbol(own) != canonical_symbol(given):
        grid.source.warn(f"The workbook names its symbol, {own}, so --symbol was not used.")
    return own or given


def _guessed_symbol(grid: Grid) -> str:
    name = grid.source.name
    ticker = _TICKER_IN_NAME.search(name)
    symbol = ticker[1] if ticker else UNKNOWN
    with suppress(ValueError):
        symbol = symbol if ticker else parse_symbol(signal_from(_EXPORT_SUFFIX.sub("", name, count=1)))
    grid.source.assume(
        f"The file names no symbol, so {shown(symbol)} was taken from its name; if that is wrong, "
        "undo this import and give --symbol."
    )
    return symbol


def _currency(grid: Grid) -> str:
    """A strategy with no currency of its own counts in that of the prices."""
    header = grid.header
    return unit_of(header, "Net P&L") or grid.options.currency or unit_of(header, "Price") or UNKNOWN


def _bar_length(stated: Mapping[str, str]) -> timedelta | None:
    """An exit is dated at the start of its bar, but decided on the whole bar."""
    match = _BAR.fullmatch(stated.get("timeframe", ""))
    return parse_timeframe(f"{int(match[1]) or 1}{match[2]}") if match else None


def _reconcile(grid: Grid, stated: Mapping[str, str], pairs: Sequence[_Pair], total: Decimal) -> None:
    tolerance = _HALF_CENT * (len(pairs) + 1)
    if pairs and (last := pairs[-1].exit.optional(grid.numbers.read, "Cumulative P&L")) is not None:
        reconcile(grid.source, "The trades", total, last, tolerance)
    summary = Record(grid.source, "the summary", stated)
    if (printed := summary.optional(grid.numbers.read, "netprofit", "netp&l", "netpnl")) is not None:
        reconcile(grid.source, "The trades, beside the summary,", total, printed, tolerance)
