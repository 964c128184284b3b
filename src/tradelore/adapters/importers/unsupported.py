"""Says what a file that cannot be imported seems to be, and what to give instead.

A vendor's wrong exports are named by that vendor's importer.
"""

import re
from collections.abc import Sequence

from tradelore.adapters.importers.reading.numbers import is_number
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.importers.reading.table import Table, column_key
from tradelore.core.domain.errors import InputError

_SUPPORTED = (
    "Tradelore reads histories from MetaTrader, Binance, Bybit, Hyperliquid, Interactive Brokers, "
    "TradingView, NinjaTrader, QuantConnect, freqtrade and tradememory-protocol, and journals with a row "
    "for each trade's symbol, side, closing time and result"
)
_FOREIGN = {
    b"%PDF": "is a PDF; export the history as XLSX, HTML or CSV",
    b"\x37\x7f\x06": "is a database's write-ahead log; give the database beside it, without -wal",
    b"ARROW1": "is a Feather file, which holds no trades; give the backtest's .zip or .json",
    b"Rar!\x1a": "is a RAR archive; unpack it and give the history itself",
    b"7z\xbc\xaf": "is a 7z archive; unpack it and give the history itself",
    b"PAR1\x15": "is a Parquet file; save its table as CSV",
    b"\x89PNG": "is a picture; export the history as XLSX, HTML or CSV",
    b"\xff\xd8\xff": "is a picture; export the history as XLSX, HTML or CSV",
}
_CANDLES = {"open", "high", "low", "close"}
_JGTML = {"date", "fdbb", "fdbs"}
_JSON_KEYS = (
    ("freqtrade's pointer to its latest backtest result", "latest_backtest"),
    ("a freqtrade configuration", "stake_currency"),
)
_HTML = re.compile(r"<(?:!doctype html|html|body|table|tr)\b", re.IGNORECASE)


def refusal(source: Source, kind: str) -> InputError:
    return source.error(f"seems to be {kind}; it cannot be imported. {_SUPPORTED}")


def refuse_foreign(source: Source) -> None:
    with source.open() as (content, _):
        start = content.read(16)
    for magic, problem in _FOREIGN.items():
        if start.startswith(magic):
            raise source.error(problem)


def describe_tables(tables: Sequence[Table]) -> str | None:
    """None if they may be a journal, which can have a sheet of candles beside it."""
    if any(_JGTML.issubset(map(column_key, cells)) for table in tables for _, cells in table.head):
        return "a JGTML frame, which `tradelore lattice process` reads"
    has_candles = (
        any(_CANDLES.issubset(map(column_key, cells)) for _, cells in table.head) for table in tables
    )
    return "a file of candles, which belongs after --candles" if tables and all(has_candles) else None


def table_refusal(source: Source, tables: Sequence[Table]) -> InputError:
    wide = next((cells for table in tables for _, cells in table.head if sum(map(bool, cells)) > 2), None)
    if wide is None:
        return refusal(source, "a document with no table of trades")
    if any(map(is_number, wide)):
        kind, example = "has no header", "by number, such as --map symbol=1 --map side=2"
    else:
        kind, example = "has no known header", "such as --map symbol=Name --map pnl=Money"
    return source.error(f"{kind}. If each row is a whole trade, name its columns, {example}. {_SUPPORTED}")


def describe_json(document: object) -> str:
    if isinstance(document, dict):
        keys = {key.lower() for key in document}
        for kind, key in _JSON_KEYS:
            if key in keys:
                return kind
        if any(isinstance(value, dict) and "run_id" in value for value in document.values()):
            return "the .meta.json beside a freqtrade backtest result, not the result"
    return "JSON in a layout that is not known"


def describe_markup(start: str) -> str | None:
    """None for an HTML page that may hold a history."""
    return None if _HTML.search(start) else "XML in a layout that is not known"
