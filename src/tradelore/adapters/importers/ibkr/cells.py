"""The times and numbers of a statement, in every format that a Flex query can be set to."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.numbers import NumberReader
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.importers.reading.times import TimeReader
from tradelore.core.domain.values import parse_zone

_TIMES = ("DateTime", "TradeDate", "ReportDate", "Expiry")
_NUMBERS = ("Quantity", "TradePrice", "Proceeds", "IBCommission", "FifoPnlRealized")
_DATE = r"\d{8}|\d{6}|\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.](?:\d{4}|\d\d)|\d\d?-[A-Za-z]{3}-(?:\d{4}|\d\d)"
_MOMENT = re.compile(rf"({_DATE})(?:[;, ]*(\d\d:\d\d:\d\d|\d{{6}})( .+)?|[;, ]+(\d\d?:.+))?")
_SHORT_YEAR = re.compile(r"(\d\d?[/.]\d\d?[/.]|\d\d?-[A-Za-z]{3}-)(\d\d)")
_NAMED_ZONE = re.compile(r"[A-Z]{3}$|Z$|:\d\d[+-]\d\d")


class Cells:
    def __init__(
        self, source: Source, options: Options, survey: Callable[[], Iterable[Record]], separator: str | None
    ) -> None:
        """`survey` reads the file again, which only an ambiguous date or number calls for."""

        def under(names: tuple[str, ...]) -> Iterator[str]:
            return (record.values.get(name, "") for record in survey() for name in names)

        def times(zoned: Options) -> TimeReader:
            return TimeReader(source, zoned, lambda: map(_spelled_out, under(_TIMES)))

        self._source = source
        self._is_zone_assumed = options.timezone is None
        self._local = times(replace(options, timezone=options.timezone or parse_zone("America/New_York")))
        self._written = times(replace(options, timezone=UTC))
        self._numbers = NumberReader(lambda: under(_NUMBERS), separator)

    def number(self, cell: str) -> Decimal | None:
        return None if cell in ("-", "--", "N/A") else self._numbers.read(cell)

    def time(self, cell: str) -> datetime:
        if self._is_zone_assumed and not _NAMED_ZONE.search(cell):
            self._source.assume(
                "Times that name no zone were read as New York's, which Interactive Brokers uses by "
                "default; if yours are in another, give --timezone."
            )
        return self._local.read(_spelled_out(cell))

    def written_time(self, cell: str) -> datetime:
        """The same under any --timezone, and so fit for an id."""
        return self._written.read(_spelled_out(cell))


def _spelled_out(cell: str) -> str:
    """With a whole year, and a space before the time. No format of Flex puts a short year first."""
    match = _MOMENT.fullmatch(cell)
    if match is None:
        return cell
    date, clock, zone, other_clock = match.groups()
    if date.isdigit() and (len(date) == 6 or date[:2] < "19"):
        date = f"{date[:2]}/{date[2:4]}/{date[4:]}"
    if short := _SHORT_YEAR.fullmatch(date):
        date = f"{short[1]}20{short[2]}"
    return f"{date} {clock or other_clock or ''}{zone or ''}".rstrip()
