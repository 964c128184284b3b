"""CSV in which stored text stays text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import chain

_FORMULA = re.compile(r"[\t\r\n]|\s*([=@]|[+-](?![0-9]+(\.[0-9]+)?\Z))")


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """A row at a time. A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    for row in chain([header], rows):
        text = StringIO()
        # The writer quotes only the line breaks that end its own lines, so it is left with both.
        csv.writer(text).writerow(
            [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        )
        yield text.getvalue().removesuffix("\r\n") + "\n"


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(csv_lines(header, rows))
