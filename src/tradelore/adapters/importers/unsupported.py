"""Says what a file that cannot be imported seems to be, and what to give instead."""

import re
from collections.abc import Sequence

from tradelore.adapters.importers.ledger import COLUMNS, REQUIRED
from tradelore.adapters.importers.metatrader.layout import is_tester_report
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.importers.reading.table import Table, column_key, find_header
from tradelore.core.domain.errors import InputError

_SUPPORTED = (
    f"Tradelore reads a ledger (CSV or XLSX with the columns {', '.join(REQUIRED)}), "
    "a freqtrade database or backtest result, a MetaTrader 5 history report and a "
    "tradememory-protocol database"
)
# Cells that one row of such a file has.
_SIGNATURES = (
    ("a MetaTrader 4 statement", ("Ticket", "Open Time", "Size", "Item")),
    ("a list of MetaTrader 5 deals from its Python API", ("ticket", "position_id", "time_msc")),
    ("the Deals table of a MetaTrader 5 report without the rest", ("Deal", "Direction", "Balance")),
    ("an MQL5 signal's history", ("Time", "Type", "Volume", "S/L", "T/P", "Profit")),
    ("a Binance transaction history", ("UTC_Time", "Operation", "Coin", "Change")),
    ("a Binance trade history", ("Price", "Fee", "Fee Coin")),
    ("a Binance trade history", ("Date(UTC)", "Pair", "Executed")),
    ("a Bybit export", ("Contracts", "Closed P&L")),
    ("a Hyperliquid export", ("Coin", "Closed PnL")),
    ("an Interactive Brokers statement", ("Header", "DataDiscriminator")),
    ("an Interactive Brokers statement", ("Statement", "Header", "Field Name")),
    ("an Interactive Brokers statement", ("BOF",)),
    ("a TradingView list of trades", ("Trade #", "Signal")),
    ("a NinjaTrader export", ("Instrument", "Market pos.")),
    ("a file of candles, which belongs after --candles", ("open", "high", "low", "close")),
)
_JSON_KEYS = (
    ("freqtrade's pointer to its latest backtest result", "latest_backtest"),
    ("a freqtrade configuration", "stake_currency"),
    ("a QuantConnect result", "rollingwindow"),
    ("a QuantConnect result", "totalperformance"),
)
_TESTER = "a MetaTrader Strategy Tester report, not an account's history"
_HTML = re.compile(r"<(?:!doctype html|html|body|table|tr)\b", re.IGNORECASE)


def refusal(source: Source, kind: str) -> InputError:
    return source.error(f"seems to be {kind}; it cannot be imported. {_SUPPORTED}")


def table_refusal(source: Source, tables: Sequence[Table]) -> InputError:
    if any(map(is_tester_report, tables)):
        return refusal(source, _TESTER)
    rows = [set(map(column_key, cells)) for table in tables for _, cells in table.head]
    for kind, names in _SIGNATURES:
        if any(row.issuperset(map(column_key, names)) for row in rows):
            return refusal(source, kind)
    for table in tables:
        if header := find_header(table, COLUMNS, 2):
            missing = ", ".join(name for name in REQUIRED if name not in header.columns)
            problem = f"no such column; add or rename it if this is meant as a ledger. {_SUPPORTED}"
            return source.error(problem, f"row {header.number}", missing)
    is_table = any(len(row) > 2 for row in rows)
    return refusal(
        source, "a table with no known header" if is_table else "a document with no table of trades"
    )


def describe_json(document: object) -> str:
    if isinstance(document, dict):
        keys = {key.lower() for key in document}
        for kind, key in _JSON_KEYS:
            if key in keys:
                return kind
        if any(isinstance(value, dict) and "run_id" in value for value in document.values()):
            return "the .meta.json beside a freqtrade backtest result, not the result"
    return "JSON that is not a freqtrade backtest result"


def describe_markup(start: str) -> str | None:
    """None for an HTML page that may hold a history."""
    if "<title>Strategy Tester" in start:
        return _TESTER
    if "<title>Statement:" in start:
        return "a MetaTrader 4 statement"
    if "<FlexQueryResponse" in start:
        return "an Interactive Brokers Flex statement"
    if "urn:schemas-microsoft-com:office:spreadsheet" in start:
        return "a workbook in Excel's old XML format, which needs saving as XLSX"
    return None if _HTML.search(start) else "an XML file"


def describe_archive(names: Sequence[str]) -> str:
    if "content.xml" in names:
        return "an OpenDocument file, which needs saving as XLSX or CSV"
    return "a zip with no backtest result in it, which needs unpacking first"
