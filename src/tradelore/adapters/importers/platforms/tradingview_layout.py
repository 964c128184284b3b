"""Finds the columns of TradingView's list of trades: by name in English, and by position otherwise."""

import re
from collections.abc import Sequence

from tradelore.adapters.importers.reading.table import Header, Row, Table, column_key

_WITH_UNIT = re.compile(r"(.*?)(?:[\s_]+\(?([A-Z][A-Z0-9]{2,9})\)?)?")
_NAMES = {
    column_key(spelling): name
    for name, spellings in {
        "Trade number": "Trade #|Trade number|Trade",
        "Type": "Type",
        "Signal": "Signal",
        "Symbol": "Symbol",
        "Date and time": "Date and time|Date/Time|Date",
        "Price": "Price",
        "Size": "Contracts|Quantity|Qty|Position size (qty)|Size (qty)",
        "Value": "Position size (value)|Size (value)",
        "Net P&L": "Profit|Net profit|P&L|PnL|Net P&L|Net PnL",
        "Return": "Profit %|Net profit %|P&L %|PnL %|Net P&L %|Net PnL %|Return %",
        "Commission": "Commission",
        "Cumulative P&L": "Cum. Profit|Cumulative profit|Cumulative P&L|Cumulative PnL",
    }.items()
    for spelling in spellings.split("|")
}
_NEEDED = {"Trade number", "Type", "Date and time", "Price", "Net P&L"}
_TIME = re.compile(r"\d{1,4}[./-]\d\d?[./-]\d{1,4}|\d\d?:\d\d|^[2-9]\d{4}(?:\.\d+)?$")
# By the position of the first percentage. The oldest layout has its signal before its time.
_LAYOUTS = {
    7: ("Trade number", "Type", "Date and time", "Signal", "Price", "Size"),
    8: ("Trade number", "Type", "Date and time", "Signal", "Price", "Size", "Value"),
    10: ("Symbol", "Trade number", "Type", "Date and time", "Order", "Signal", "Price", "Size", "Value"),
}


def find_list(table: Table) -> Header | None:
    for at, (number, cells) in enumerate(table.head):
        if columns := _by_name(cells) or _by_position(cells, table.head[at + 1 : at + 3]):
            return Header(table, number, cells, columns)
    return None


def unit_of(header: Header, name: str) -> str | None:
    """The currency in a column's heading."""
    unit = _split(header.cells[header.columns[name]])[1]
    return None if unit == "NONE" else unit


def _split(heading: str) -> tuple[str, str | None]:
    match = _WITH_UNIT.fullmatch(heading) if len(heading) < 100 else None
    return (match[1], match[2]) if match and column_key(heading) not in _NAMES else (heading, None)


def _by_name(cells: Sequence[str]) -> dict[str, int] | None:
    columns: dict[str, int] = {}
    for position, cell in enumerate(cells):
        plain = re.sub(r" [a-z]{3,4}$", "", cell)  # A heading whose case was changed.
        for spelling in (cell, _split(cell)[0], plain):
            if name := _NAMES.get(column_key(spelling)):
                columns.setdefault(name, position)
                break
    return columns if columns.keys() >= _NEEDED else None


def _by_position(cells: Sequence[str], below: Sequence[Row]) -> dict[str, int] | None:
    """In every language, amounts are followed by their percentages, and a trade is two rows of one number."""
    percents = [position for position, cell in enumerate(cells) if cell.endswith("%")]
    if len(percents) < 2 or percents[0] not in _LAYOUTS or len(below) < 2:
        return None
    first, rows = percents[0], [row for _, row in below]
    columns = {name: position for position, name in enumerate(_LAYOUTS[first])}
    number, kind = columns["Trade number"], columns["Type"]
    if min(map(len, rows)) <= first - 2 or not rows[0][number].isdecimal():
        return None
    if rows[0][number] != rows[1][number] or rows[0][kind] == rows[1][kind]:
        return None
    columns |= {"Net P&L": first - 1, "Return": first, "Cumulative P&L": percents[-1] - 1}
    if not any(_TIME.search(row[columns["Date and time"]]) for row in rows):
        if first != min(_LAYOUTS) or not any(_TIME.search(row[columns["Signal"]]) for row in rows):
            return None
        columns |= {"Signal": 2, "Date and time": 3, "Cumulative P&L": first + 1}
    elif percents[1] == first + 3:
        columns["Commission"] = first + 1
    return columns
