"""QuantConnect and LEAN backtests: the result as JSON, or its trades as CSV. Both state P&L before fees."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC
from decimal import Decimal
from typing import Any

from tradelore.adapters.importers.labels import signal_from
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.platforms.grid import Grid, header_with
from tradelore.adapters.importers.platforms.runs import Closed, identified, run_account
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.importers.reading.table import Table, reported
from tradelore.adapters.importers.reconcile import reconcile
from tradelore.core.domain.history import History, SourceTrade
from tradelore.core.domain.symbols import parse_symbol
from tradelore.core.domain.values import (
    UNKNOWN,
    UNLABELLED,
    Side,
    parse_currency,
    parse_decimal,
    parse_side,
    parse_time,
    shown,
)

_NEEDED = ("Entry Time", "Exit Time", "Direction", "Entry Price", "Exit Price", "Quantity", "P&L")
_ITS_OWN = ("Symbols", "IsWin", "Order Ids")
"""A journal may have every other column too, and its P&L is net."""
_COLUMNS = dict.fromkeys((*_NEEDED, *_ITS_OWN, "Fees", "Symbol", "MAE", "MFE"), ())
_NUMBERS = ("Entry Price", "Exit Price", "Quantity", "P&L", "Fees")
_KEYS = {"P&L": "profitloss", "Fees": "totalfees"} | {
    name: name.replace(" ", "").lower() for name in (*_NEEDED[:-1], "Symbol", "Symbols")
}
_SECURITY_ID = re.compile(r"(\S+) (?=[0-9A-Z]*[A-Z])[0-9A-Z]{2,13}")
_FIGURE = re.compile(r"\d[.,:]\d|\d{4}")
_ROUNDING_PER_TRADE = Decimal("0.01")
_WHOLE_RESULT = "give the backtest's whole result, the JSON file that is named by its id alone"


def read_trade_list(table: Table, options: Options) -> History | None:
    header = header_with(table, _COLUMNS, _NEEDED)
    if header is None or options.columns:
        return None
    names = header.columns.keys()
    if names.isdisjoint(_ITS_OWN) and "Symbol" in names:
        return None
    if names.isdisjoint(_ITS_OWN) and not (names >= {"MAE", "MFE"} and len(names) == len(header.cells)):
        return None
    in_utc = replace(options, timezone=options.timezone or UTC)
    grid = Grid(header, in_utc, _NUMBERS, ("Entry Time", "Exit Time"))
    return History(grid.source.name, "QuantConnect trades", _listed(grid), grid.source.remarks)


def read_result(source: Source, document: object, options: Options) -> History | None:
    if isinstance(document, list) and document and "ordereventid" in _lowered(document[0]):
        raise source.error(f"holds the order events of a LEAN backtest; {_WHOLE_RESULT}")
    outer = _lowered(document)
    candidates = (outer, *(_lowered(outer.get(name)) for name in ("backtest", "results", "result")))
    result = next(
        (each for each in candidates if each.keys() & {"totalperformance", "runtimestatistics"}), None
    )
    if result is None:
        return None
    performance = _lowered(result.get("totalperformance"))
    totals = Record(source, "tradeStatistics", _lowered(performance.get("tradestatistics")))
    rows = performance.get("closedtrades")
    counted = totals.optional(parse_decimal, "totalnumberoftrades")
    if not isinstance(rows, list) or (counted and not rows):
        raise source.error(f"is a LEAN summary or live result, which lists no closed trades; {_WHOLE_RESULT}")
    trades = _of_result(source, result, rows, totals, options)
    return History(source.name, "QuantConnect backtest", trades, source.remarks)


def _listed(grid: Grid) -> Iterator[SourceTrade]:
    source, options, trades = grid.source, grid.options, []
    if "Fees" not in grid.header.columns:
        source.warn("The file has no Fees column, so its results are before costs.")
    for record in grid.records():
        fields = _fields(record, options, grid.numbers.read, grid.times.read)
        trades.append(Closed(record.place, fields, record.required(grid.stamp, "Entry Time")))
    yield from _named(source, trades, options, options.currency)


def _of_result(
    source: Source, result: Mapping[str, Any], rows: Sequence[object], totals: Record, options: Options
) -> Iterator[SourceTrade]:
    settings = Record(source, "algorithmConfiguration", _lowered(result.get("algorithmconfiguration")))
    orders, trades = _lowered(result.get("orders")), []
    for number, row in enumerate(reported(rows, options.progress), 1):
        values = _lowered(row)
        record = Record(
            source, f"closed trade {number}", {name: values.get(key) for name, key in _KEYS.items()}
        )
        fields = _fields(record, options, parse_decimal, parse_time) | _reasoning(values, orders)
        trades.append(Closed(record.place, fields, f"{fields['opened_at']:%Y%m%dT%H%M%S}"))
    yield from _named(
        source, trades, options, settings.optional(parse_currency, "accountcurrency") or options.currency
    )
    if (gross := totals.optional(parse_decimal, "totalprofitloss")) is not None:
        printed = gross - (totals.optional(parse_decimal, "totalfees") or 0)
        found = sum((each.fields["pnl"] for each in trades), Decimal(0))
        reconcile(source, "The closed trades", found, printed, _ROUNDING_PER_TRADE * len(trades))


def _named(
    source: Source, trades: Sequence[Closed], options: Options, currency: str | None
) -> Iterator[SourceTrade]:
    account = options.account or run_account("quantconnect", trades)
    return identified(source, trades, account=account, provenance="backtest", currency=currency or UNKNOWN)


def _fields(
    record: Record, options: Options, number: Callable[[Any], Decimal], time: Callable[[Any], object]
) -> dict[str, Any]:
    fees = record.optional(number, "Fees")
    symbol = record.optional(_parse_symbols, "Symbols", "Symbol") or options.symbol
    if symbol is None:
        raise record.source.error("names no symbol; give --symbol", record.place)
    return {
        "symbol": symbol,
        "side": record.required(_parse_direction, "Direction"),
        "opened_at": record.required(time, "Entry Time"),
        "closed_at": record.required(time, "Exit Time"),
        "entry_price": record.required(number, "Entry Price"),
        "exit_price": record.required(number, "Exit Price"),
        "quantity": abs(record.required(number, "Quantity")) or None,
        "fees": fees,
        "pnl": record.required(number, "P&L") - (fees or 0),
    }


def _reasoning(trade: Mapping[str, Any], orders: Mapping[str, Any]) -> dict[str, str | None]:
    """The tag of the order that opened it. One with figures in it is a remark, and names no signal."""
    ids = trade.get("orderids")
    tag = _lowered(orders.get(str(ids[0]))).get("tag") if isinstance(ids, list) and ids else None
    text = signal_from(tag) if isinstance(tag, str) else None
    return {"rationale": text} if text and _FIGURE.search(text) else {"signal": text or UNLABELLED}


def _parse_direction(value: object) -> Side:
    return parse_side({"0": "long", "1": "short"}.get(str(value).removesuffix(".0"), value))


def _parse_symbols(value: object) -> str:
    """A ticker, a ticker with its security id, an object, or a list of those for a trade of several legs."""
    tickers = []
    for each in value if isinstance(value, list) else [value]:
        text = _lowered(each).get("value") if isinstance(each, dict) else each
        if not isinstance(text, str):
            raise ValueError(f"{shown(each)} is not a symbol; export the file again")
        with_id = _SECURITY_ID.fullmatch(text)
        tickers.append(with_id[1] if with_id else " ".join(text.split()))
    return parse_symbol("+".join(tickers))


def _lowered(value: object) -> dict[str, Any]:
    """The keys of older results begin with capitals."""
    return {key.lower(): each for key, each in value.items()} if isinstance(value, dict) else {}
