"""Context files for a replay: the history of the Fear & Greed index, and funding rates."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path

from tradelore.adapters.importers.candles import csv_files
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.delimited import delimited_table
from tradelore.adapters.importers.reading.numbers import NumberReader
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.source import Source, open_source
from tradelore.adapters.importers.reading.table import find_header
from tradelore.adapters.importers.reading.text import open_text
from tradelore.adapters.importers.reading.times import TimeReader
from tradelore.core.domain.symbols import canonical_symbol, parse_symbol
from tradelore.core.domain.wire import time_text
from tradelore.core.loop.messages import Reading

FUNDING_HOURS = 8
"""What a funding reading is the rate for."""

_MAX_ROWS = 1_000_000
_FUNDING_NAME = re.compile(r"(.+)-funding\.csv(?:\.gz)?", re.IGNORECASE)
_TIMES = ("time", "timestamp", "date")
_ADVICE = "give the Fear & Greed index as timestamp,value, or funding as time,rate in SYMBOL-funding.csv"
_HOUR = timedelta(hours=1)
_LARGEST_RATE = 0.1
_INDEX_DELAY = timedelta(minutes=10)
"""The index is stamped midnight and published after it, so the bar that closes then cannot have seen it."""


def read_context(paths: Iterable[Path]) -> Iterator[list[Reading]]:
    """Each file's readings, oldest first. There is at least one in each."""
    names: dict[str | None, str] = {}
    for path in (file for each in paths for file in csv_files(each, f"CSV files; {_ADVICE}")):
        source = open_source(path)
        symbol = _symbol(source)
        key = symbol and canonical_symbol(symbol)
        if key in names:
            raise source.error(f"gives the same figure as {names[key]}; keep one of them")
        names[key] = source.name
        yield _funding(source, symbol) if symbol else _index(source)


def _symbol(source: Source) -> str | None:
    if source.container not in ("plain", "gzip"):
        raise source.error(f"is not a CSV file; {_ADVICE}")
    name = _FUNDING_NAME.fullmatch(source.name)
    try:
        return parse_symbol(name[1]) if name else None
    except ValueError as error:
        raise source.error(error) from None


def _index(source: Source) -> list[Reading]:
    rows = _rows(source, "value", 0, 100, "the index runs from 0 to 100")
    return [Reading("fear_greed", None, at + _INDEX_DELAY, value) for at, value in rows]


def _funding(source: Source, symbol: str) -> list[Reading]:
    rows = _rows(source, "rate", -_LARGEST_RATE, _LARGEST_RATE, "write a share, like 0.0001 for 0.01%")
    gaps = [round((later - earlier) / _HOUR) for (earlier, _), (later, _) in pairwise(rows)]
    if 0 in gaps:
        at = time_text(rows[gaps.index(0)][0])
        raise source.error(f"has rows less than an hour apart at {at}; keep one row for each payment")
    periods = _periods(gaps)
    return [
        Reading("funding", symbol, at, rate * FUNDING_HOURS / hours)
        for (at, rate), hours in zip(rows, periods, strict=True)
    ]


def _periods(gaps: list[int]) -> list[int]:
    """The hours that each row pays for. A gap that is longer than both its neighbours is lost rows."""
    edged = [0, *gaps, 0]
    periods = [
        min(gap, max(before, after) or gap, FUNDING_HOURS)
        for before, gap, after in zip(edged, gaps, edged[2:], strict=False)
    ]
    return [periods[0], *periods] if periods else [FUNDING_HOURS]


def _time(times: TimeReader, cell: str) -> datetime:
    try:
        return times.read(cell)
    except ValueError as error:  # It may advise a flag of `import`, which a replay does not have.
        raise ValueError(re.sub(r";.* --.*", "; write it like 2026-01-05T14:00:00Z", str(error))) from None


def _rows(source: Source, column: str, low: float, high: float, advice: str) -> list[tuple[datetime, float]]:
    header = find_header(delimited_table(open_text(source)), (*_TIMES, column), 2)
    if header is None or column not in header.columns:
        raise source.error(f"has no columns time and {column}; {_ADVICE}")
    if header.has_more_rows_than(_MAX_ROWS):
        raise source.error(f"holds more than {_MAX_ROWS:,} rows; keep a shorter period")
    times = TimeReader(source, Options(timezone=UTC), partial(header.cells_under, _TIMES))
    numbers = NumberReader(partial(header.cells_under, (column,)), header.table.separator)
    # A bare date beside a time would place the figure earlier than it was known.
    time_column = next(name for name in _TIMES if name in header.columns)
    values: dict[datetime, float] = {}
    for number, cells in header.body():
        record = Record(source, f"row {number}", {name: cells[at] for name, at in header.columns.items()})
        time = record.required(partial(_time, times), time_column)
        value = record.required(numbers.read_float, column)
        if not low <= value <= high:
            raise source.error(f"{value:g} is out of range; {advice}", record.place, column)
        if values.setdefault(time, value) != value:
            problem = f"an earlier row has another {column} for {time_text(time)}; remove one of them"
            raise source.error(problem, record.place, time_column)
    if not values:
        raise source.error("holds no rows; export it again")
    return sorted(values.items())
