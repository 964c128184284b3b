"""An MX, CDS or TTF file as signals.

Higher timeframes are matched by when their bars close, so a wrong timeframe would look ahead: the spacing of
the bars must bear it out.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC
from functools import partial
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.delimited import delimited_table
from tradelore.adapters.importers.reading.numbers import NumberReader
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.importers.reading.table import Header, find_header
from tradelore.adapters.importers.reading.text import open_text
from tradelore.adapters.importers.reading.times import TimeReader
from tradelore.adapters.importers.unsupported import refuse_foreign
from tradelore.core.domain.values import DAY, to_microseconds
from tradelore.core.domain.wording import duration
from tradelore.core.lattice.signals import (
    NUMBERS,
    Bar,
    Direction,
    Frame,
    direction_of,
    longest,
    parse_instrument,
    parse_timeframe,
    shortest,
    signal_from,
    stamp,
)

MAX_BARS = 1_000_000

_NAME = re.compile(
    r"(?:Copy of )?(.+?)[_ -](mi1|min1|[mMhHdDwW][0-9]{1,2}|[0-9]{1,2}[mMhHdDwW])(?:[._ (-].*)?"
)
_PAIR = re.compile(r"[A-Z]{3,4}-[A-Z]{3}")
_MARKS = ("fdbb", "fdbs", "fdb", "target")
_WORDS = {"true": 1.0, "false": 0.0, "nan": None}
_CLOCK_CHANGE = DAY // 24
_ENOUGH_GAPS = 10


class _Marked(NamedTuple):
    direction: Direction
    numbers: dict[str, float]


def read_frame(
    source: Source, options: Options, instrument: str | None = None, timeframe: str | None = None
) -> Frame:
    """What is not given comes from the file's name."""
    header = _header(source)
    instrument, timeframe = _named(source, instrument, timeframe)
    bars = _bars(header, options)
    if not bars:
        raise source.error("holds no bars; generate it again")
    times = sorted(bars)
    is_selection = all(bars.values())  # Such as a _sel file, whose rows are not neighbours.
    _check_spacing(source, times, timeframe, is_selection=is_selection)
    closings = _closings(times, timeframe)
    signals, quiet_until = [], closings[-1] + shortest(timeframe)
    for place in reversed(range(len(times))):
        if marked := bars[times[place]]:
            closed_at = closings[place]
            has_next = place + 1 < len(times) and not is_selection
            until = closings[place + 1] if has_next else closed_at + shortest(timeframe)
            bar = Bar(times[place], closed_at, until, until if is_selection else quiet_until)
            signals.append(signal_from(instrument, timeframe, stamp(times[place]), *marked, bar))
            quiet_until = closed_at
    return Frame(instrument, timeframe, signals[::-1], frozenset(at for at in times[:-1] if not bars[at]))


def _header(source: Source) -> Header:
    if source.container not in ("plain", "gzip"):
        raise source.error("is not a CSV file; save the frame as one")
    refuse_foreign(source)
    header = find_header(delimited_table(open_text(source)), ("Date", *NUMBERS), 2)
    if header is None or "Date" not in header.columns or header.columns.keys().isdisjoint(_MARKS[:3]):
        raise source.error("is not a JGTML frame, which has the columns Date, and fdbb and fdbs or fdb")
    if header.has_more_rows_than(MAX_BARS):
        raise source.error(f"holds more than {MAX_BARS:,} bars, which is the limit; split it")
    return header


def _named(source: Source, instrument: str | None, timeframe: str | None) -> tuple[str, str]:
    """JGTML writes EUR/USD as EUR-USD in a file's name."""
    if instrument and timeframe:
        return instrument, timeframe
    advice = "name it like EUR-USD_H4.csv, or give --instrument and --timeframes"
    if (name := _NAME.fullmatch(source.name)) is None:
        raise source.error(f"has no instrument and timeframe in its name; {advice}")
    try:
        return (
            instrument
            or parse_instrument(name[1].replace("-", "/") if _PAIR.fullmatch(name[1]) else name[1]),
            timeframe or parse_timeframe(_as_jgtml_spells(name[2])),
        )
    except ValueError as error:
        raise source.error(f"{error}; {advice}") from None


def _as_jgtml_spells(timeframe: str) -> str:
    """A candle file has 4h for H4."""
    return timeframe[-1] + timeframe[:-1] if timeframe[0].isdigit() else re.sub("^min?", "m", timeframe)


def _bars(header: Header, options: Options) -> dict[int, _Marked | None]:
    source = header.table.source
    zoned = replace(options, timezone=options.timezone or UTC)
    times = TimeReader(source, zoned, partial(header.cells_under, ("Date",)))
    reader = NumberReader(partial(header.cells_under, NUMBERS), header.table.separator)

    def number(cell: str) -> float | None:
        return _WORDS[word] if (word := cell.lower()) in _WORDS else reader.read_float(cell)

    def numbers(record: Record, names: Iterable[str]) -> dict[str, float]:
        return {name: value for name in names if (value := record.optional(number, name)) is not None}

    bars: dict[int, _Marked | None] = {}
    marked = None
    for row, cells in header.body():
        record = Record(source, f"row {row}", {name: cells[place] for name, place in header.columns.items()})
        at = to_microseconds(record.required(times.read, "Date").replace(microsecond=0))
        marks = numbers(record, _MARKS)
        try:
            direction = direction_of(marks)
        except ValueError as error:
            raise source.error(error, record.place) from None
        if marks.get("target") and not direction:
            raise source.error(
                "has a target but is neither a buy nor a sell; generate the frame again", record.place
            )
        marked = _Marked(direction, numbers(record, NUMBERS)) if direction else None
        if bars.setdefault(at, marked) != marked:
            raise source.error("repeats an earlier bar's time with another signal; remove one", record.place)
    if marked and header.table.may_end_mid_cell and len(header.cells) - 1 in header.columns.values():
        source.warn("The last row has no line break, so its last number may be cut off.")
    return bars


def _check_spacing(source: Source, times: Sequence[int], timeframe: str, *, is_selection: bool) -> None:
    if not (gaps := [later - earlier for earlier, later in pairwise(times)]):
        return
    usual = median(gaps)
    is_sparse = len(gaps) >= _ENOUGH_GAPS and not is_selection and min(gaps) > 1.1 * longest(timeframe)
    if usual < 0.9 * shortest(timeframe) or is_sparse:
        raise source.error(
            f"has bars {duration(usual / 1e6)} apart, which does not fit {timeframe}; give the right one "
            "with --timeframes, where m1 is a minute and M1 a month"
        )


def _closings(times: Sequence[int], timeframe: str) -> list[int]:
    """Months, and days across a clock change, end when the next bar opens."""
    length = longest(timeframe)
    slack = _CLOCK_CHANGE if length >= DAY else 0
    ends = [later if later - at <= length + slack else at + length for at, later in pairwise(times)]
    return [*ends, times[-1] + length]
