"""Verifying and exporting, as the worker runs them."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.values import from_microseconds
from tradelore.interfaces.console.jobs import Bench
from tradelore.interfaces.reports.records import record_lines
from tradelore.service.audit.checks import require_small_book
from tradelore.service.audit.signatures import Kept
from tradelore.service.audit.verify import Verification, verify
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
    most: int | None
    """Records."""

    @property
    def name(self) -> str:
        return f"decisions.{self.format}"


class Exported(NamedTuple):
    records: int
    size_bytes: int


def verify_book(bench: Bench, kept: Kept) -> Verified:
    at = from_microseconds(bench.book.clock())
    return Verified(at, verify(bench.book, bench.progress("Verifying"), kept))


def verify_on_request(bench: Bench, kept: Kept) -> Verified:
    """Within the limit of the API's check."""
    with bench.book.reading() as work:
        require_small_book(work)
    return verify_book(bench, kept)


def export(bench: Bench, asked: Export) -> Exported:
    written, size = -(asked.format == "csv"), 0  # A header is no record.
    with bench.book.reading() as work, (bench.folder / asked.name).open("wb") as file:
        records = decision_records(work.session, asked.wanted, bench.progress("Exporting"))
        for line in record_lines(records, asked.format):
            written, size = written + 1, size + file.write(line.encode())
            if asked.most and written > asked.most:
                raise InputError(
                    f"an agent's token exports at most {asked.most:,} records at a time; narrow the export, "
                    "or log in as an auditor"
                )
            if size > MAX_EXPORT_MEGABYTES * 2**20:
                raise InputError(
                    f"the export is over {MAX_EXPORT_MEGABYTES:,} MB; narrow it, or use `tradelore export`"
                )
    return Exported(written, size)
