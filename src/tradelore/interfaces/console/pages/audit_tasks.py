"""Verifying and exporting, as the worker runs them."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.values import from_microseconds
from tradelore.core.domain.wire import to_wire
from tradelore.interfaces.console.jobs import Bench
from tradelore.interfaces.reports.spreadsheet import csv_lines
from tradelore.service.audit.signatures import Kept
from tradelore.service.audit.verify import Verification, verify
from tradelore.service.copies.columns import COLUMNS, flat
from tradelore.service.copies.records import Filter, decision_records

FORMATS = {"csv": "CSV", "jsonl": "JSON Lines"}
MAX_EXPORT_MEGABYTES = 1024


class Verified(NamedTuple):
    at: datetime
    """When the book was read."""
    found: Verification


@dataclass(frozen=True, slots=True)
class Export:
    wanted: Filter
    format: str
    log_size: int

    @property
    def name(self) -> str:
        return f"decisions.{self.format}"


class Exported(NamedTuple):
    records: int
    size_bytes: int


def verify_book(bench: Bench, kept: Kept) -> Verified:
    at = from_microseconds(bench.book.clock())
    return Verified(at, verify(bench.book, bench.progress("Verifying"), kept))


def export(bench: Bench, asked: Export) -> Exported:
    written = size = 0
    with bench.book.reading() as work, (bench.folder / asked.name).open("wb") as file:
        records = decision_records(work.session, asked.wanted, bench.progress("Exporting"))
        is_csv = asked.format == "csv"
        as_json = (json.dumps(to_wire(each), separators=(",", ":")) + "\n" for each in records)
        for line in csv_lines(COLUMNS, map(flat, records)) if is_csv else as_json:
            written, size = written + 1, size + file.write(line.encode())
            if size > MAX_EXPORT_MEGABYTES * 2**20:
                raise InputError(
                    f"the export is over {MAX_EXPORT_MEGABYTES:,} MB; narrow it, or use `tradelore export`"
                )
    return Exported(written - is_csv, size)
