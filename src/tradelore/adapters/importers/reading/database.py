"""SQLite databases of other programs, read from a private copy.

Even a read-only connection creates files beside a WAL database and can hold up its writer, and an
immutable one misses what is still in the write-ahead log. A copy does neither.
"""

import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import apsw

from tradelore.adapters.importers.reading.source import MAX_FILE_BYTES, Source

_PARTS = ("", "-wal", "-journal")
_ATTEMPTS = 20
_PAUSE_SECONDS = 0.05
_DAMAGED = "is a cut-off or damaged database; copy it again, with its -wal file if it has one"


@dataclass(frozen=True, slots=True)
class Database:
    """Table and column names passed to it come from our code, never from the file."""

    source: Source
    connection: apsw.Connection

    def columns(self, table: str) -> set[str]:
        """Empty if there is no such table. A view does not count: it could run for ever."""
        query = (
            "SELECT c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND t.rootpage > 0 AND t.name = ?"
        )
        return {name for (name,) in self.connection.execute(query, (table,))}

    def rows(self, table: str, wanted: Collection[str], at_most: int) -> Iterator[dict[str, Any]]:
        """Each row, with those of the wanted columns that the table has."""
        names = sorted(self.columns(table).intersection(wanted))
        if not names:
            return
        if self.connection.execute(f"SELECT count(*) FROM {table}").get > at_most:
            raise self.source.error(f"holds more than {at_most:,} {table}, which is the limit; split it")
        for values in self.connection.execute(f"SELECT {', '.join(names)} FROM {table}"):
            yield dict(zip(names, values, strict=True))


@contextmanager
def open_database(source: Source) -> Iterator[Database]:
    try:
        with TemporaryDirectory(prefix="tradelore-") as folder:
            copy = _still_copy(source, Path(folder))
            size_bytes = copy.stat().st_size
            with closing(apsw.Connection(str(copy))) as connection:
                connection.pragma("trusted_schema", False)
                if connection.pragma("quick_check", 1) != "ok" or size_bytes % connection.pragma("page_size"):
                    raise source.error(_DAMAGED)
                yield Database(source, connection)
    except (apsw.Error, UnicodeError):
        raise source.error(_DAMAGED) from None
    except OSError as error:
        raise source.error(f"cannot be copied to the temporary folder: {error.strerror or error}") from None


def _still_copy(source: Source, folder: Path) -> Path:
    """A copy of one moment. Appends to the log do no harm, as SQLite drops an unfinished commit."""
    original = source.path.resolve()
    for _ in range(_ATTEMPTS):
        before = _version(original)
        for part in _PARTS:
            beside, copy = Path(f"{original}{part}"), folder / f"copy{part}"
            copy.unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                source.require_at_most(beside.stat().st_size, MAX_FILE_BYTES)
                shutil.copyfile(beside, copy)
        if _version(original) == before:
            return folder / "copy"
        time.sleep(_PAUSE_SECONDS)
    raise source.error("kept changing while it was read; try again, or stop the program that writes it")


def _version(original: Path) -> tuple[object, ...]:
    """Changes when the database is written or its log starts over. The headers hold counters for both."""
    headers = []
    for part in ("", "-wal"):
        with suppress(FileNotFoundError), Path(f"{original}{part}").open("rb") as file:
            headers.append(file.read(32))
    status = original.stat()
    return status.st_mtime_ns, status.st_size, *headers
