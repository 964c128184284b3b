"""Decision records as the lines of an export."""

import json
from collections.abc import Iterable, Iterator

from tradelore.core.domain.wire import to_wire
from tradelore.interfaces.reports.spreadsheet import csv_lines
from tradelore.service.copies.columns import COLUMNS, flat
from tradelore.service.copies.records import Record


def record_lines(records: Iterable[Record], format: str) -> Iterator[str]:
    """CSV begins with a header. Any other format is JSON Lines."""
    if format == "csv":
        return csv_lines(COLUMNS, map(flat, records))
    return (json.dumps(to_wire(record), separators=(",", ":")) + "\n" for record in records)
