"""Candle files named `SYMBOL-TIMEFRAME.csv` or `.csv.gz`.

Regimes are computed from closed bars, so a wrong timeframe would look ahead: the spacing of the
bars must bear out the name.
"""

import re
from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.delimited import delimited_table
from tradelore.adapters.importers.reading.numbers import NumberReader
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.source import Source, open_source
from tradelore.adapters.importers.reading.table import Header, Row, find_header
from tradelore.adapters.importers.reading.text import open_text
from tradelore.adapters.importers.reading.times import TimeReader
from tradelore.adapters.importers.timeframes import parse_timeframe
from tradelore.core.domain.errors import InputError
from tradelore.core.domain.symbols import canonical_symbol, parse_symbol
from tradelore.core.domain.wire import time_text
from tradelore.core.market.candles import Candle, Series

MAX_CANDLES = 5_000_000

_SUFFIXES = (".csv", ".csv.gz")
_NAME = re.compile(r"(.+)-([^-.]+)\.csv(?:\.gz)?", re.IGNORECASE)
_PRICES = ("open", "high", "low", "close")
_COLUMNS = ("time", *_PRICES, "volume")
_CLOCK_CHANGE = timedelta(hours=1)
_ENOUGH_GAPS = 10


class CandleFile(NamedTuple):
    path: Path
    symbol: str
    timeframe: timedelta
    label: str
    """The timeframe, as the name spells it."""


def read_candles(path: Path) -> list[Series]:
    """One series for a file; for a folder, one for each CSV file directly in it, in order of name."""
    return [read_series(file) for file in candle_files([path])]


def candle_files(paths: Iterable[Path]) -> list[CandleFile]:
    """What the names say. No two are of one symbol and timeframe."""
    found: dict[tuple[str, timedelta], CandleFile] = {}
    for source in (open_source(file) for path in paths for file in csv_files(path)):
        file = _named(source)
        earlier = found.setdefault((canonical_symbol(file.symbol), file.timeframe), file)
        if earlier is not file:
            raise source.error(f"has the same symbol and timeframe as {earlier.path.name}; keep one of them")
    return list(found.values())


def csv_files(path: Path, lacking: str = "candle files; name them like BTCUSDT-4h.csv") -> list[Path]:
    try:
        files = sorted(filter(_is_csv_file, path.iterdir())) if path.is_dir() else [path]
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None
    if not files:
        raise InputError(f"{path}: holds no {lacking}")
    return files


def read_series(file: CandleFile, *, last_rows: int | None = None) -> Series:
    """With `last_rows`, the rows above those are passed over, and a file may have none yet."""
    source = open_source(file.path)
    header = find_header(delimited_table(open_text(source)), _COLUMNS, 1)
    missing = [column for column in ("time", *_PRICES) if header is None or column not in header.columns]
    if header is None or missing:
        raise source.error(f"has no column {', '.join(missing)}; the header must be {','.join(_COLUMNS)}")
    if last_rows is None and header.has_more_rows_than(MAX_CANDLES):
        raise source.error(f"holds more than {MAX_CANDLES:,} candles; use a longer timeframe")
    rows = sorted(_by_time(header, deque(header.body(), last_rows) if last_rows else header.body()).values())
    if not rows and last_rows is None:
        raise source.error("holds no candles; export it again")
    _check_spacing(source, rows, file.timeframe, file.label)
    return Series(file.symbol, file.timeframe, [candle for candle, _ in rows])


def _is_csv_file(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES) and not path.name.startswith(".")


def _named(source: Source) -> CandleFile:
    name = _NAME.fullmatch(source.name)
    advice = "name a candle file SYMBOL-TIMEFRAME.csv, such as BTCUSDT-4h.csv"
    if name is None or source.container not in ("plain", "gzip"):
        raise source.error(f"is not a candle file; {advice}")
    try:
        return CandleFile(source.path, parse_symbol(name[1]), parse_timeframe(name[2]), name[2])
    except ValueError as error:
        raise source.error(f"{error}; {advice}") from None


def _by_time(header: Header, body: Iterable[Row]) -> dict[datetime, tuple[Candle, int]]:
    source = header.table.source
    times = TimeReader(source, Options(timezone=UTC), partial(header.cells_under, ("time",)))
    numbers = NumberReader(partial(header.cells_under, _COLUMNS[1:]), header.table.separator)
    rows: dict[datetime, tuple[Candle, int]] = {}
    for number, cells in body:
        record = Record(source, f"row {number}", {name: cells[at] for name, at in header.columns.items()})
        candle = _candle(record, times, numbers)
        earlier, earlier_number = rows.setdefault(candle.time, (candle, number))
        if earlier != candle:
            problem = (
                f"row {earlier_number} has other values for {time_text(candle.time)}; remove one of them"
            )
            raise source.error(problem, record.place, "time")
    return rows


def _candle(record: Record, times: TimeReader, numbers: NumberReader) -> Candle:
    open, high, low, close = (record.required(numbers.read_float, name) for name in _PRICES)
    volume = record.optional(numbers.read_float, "volume")
    if high < low:
        raise record.source.error(f"{high} is below the low, {low}; correct the row", record.place, "high")
    for name, price in (("open", open), ("close", close)):
        if not low <= price <= high:
            problem = f"{price} is outside the low and high, {low} to {high}; correct the row"
            raise record.source.error(problem, record.place, name)
    if volume is not None and volume < 0:
        raise record.source.error(f"{volume} is negative; leave it blank if unknown", record.place, "volume")
    return Candle(record.required(times.read, "time"), open, high, low, close, volume)


def _check_spacing(source: Source, rows: list[tuple[Candle, int]], timeframe: timedelta, label: str) -> None:
    """Gaps are normal, as markets close. Overlapping bars, or nothing but gaps, mean a wrong name."""
    # A clock change shortens a bar by an hour, and a holiday shifts a weekly one by days.
    slack = max(timeframe / 3 if timeframe.days >= 7 else timedelta(0), _CLOCK_CHANGE)
    if timeframe <= _CLOCK_CHANGE:
        slack = timedelta(0)
    gaps = [(later.time - earlier.time, number) for (earlier, _), (later, number) in pairwise(rows)]
    if not gaps:
        return
    shortest, number = min(gaps)
    mostly_short = 2 * sum(gap < timeframe for gap, _ in gaps) > len(gaps)
    overlapping = shortest < timeframe - slack or (mostly_short and timeframe.days < 1)
    if overlapping or (len(gaps) >= _ENOUGH_GAPS and shortest > timeframe + slack):
        raise source.error(
            f"the closest bars are {shortest} apart, which does not fit {label}; correct the name or times",
            f"row {number}",
            "time",
        )
