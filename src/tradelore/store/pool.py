"""Connections to one schema in PostgreSQL.

The pool is our own because a refused entry must name its cause at once. psycopg's pool reconnects in
the background, and reports only that it timed out.
"""

import os
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from hashlib import sha256
from itertools import count
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from tradelore.core.domain.errors import BookError
from tradelore.store.contract import Row
from tradelore.store.locations import PostgresUrl

_PAGE_ROWS = 500
_FIRST_PAGE_ROWS = 16
_PAGE_BYTES = 4_000_000
_CONNECTING = {
    "connect_timeout": 3,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
    "application_name": "tradelore",
}
"""A URL's own options beat these."""
# A new book has no statistics, and a plan made for its empty tables would scan them when they are full.
_SETTINGS = (
    "SET statement_timeout = '10min'; SET enable_seqscan = off; SET jit = off; SET extra_float_digits = 3; "
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
)
_STALLED_WRITER = "60s"
_CAUSES: tuple[tuple[type[psycopg.Error], str], ...] = (
    (errors.LockNotAvailable, "is locked by another process; try again when that one has finished"),
    (errors.DiskFull, "cannot grow because the disk is full; free some space"),
    (errors.InsufficientPrivilege, "refuses this user ({}); check its grants"),
    (errors.ReadOnlySqlTransaction, "is read-only, as a standby is"),
    (psycopg.OperationalError, "cannot be reached ({})"),
    (psycopg.Error, "failed ({}); run `tradelore verify`"),
)

Connection = psycopg.Connection[Row]


class PostgresSession:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._cursors = count()

    def run(self, sql: str, values: Sequence[Any] = ()) -> None:
        self._connection.execute(_numbered(sql), values)

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        if batch := list(rows):  # Whatever produces the rows may query this connection.
            self._connection.cursor().executemany(_numbered(sql), batch)

    def one(self, sql: str, values: Sequence[Any] = ()) -> Row | None:
        return self._connection.execute(_numbered(sql), values).fetchone()

    def all(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        return self._connection.execute(_numbered(sql), values).fetchall()

    def stream(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Row]:
        """An abandoned cursor is left to the transaction's end: by then the connection may be another's."""
        execute, name, size = self._connection.execute, f"rows_{next(self._cursors)}", _FIRST_PAGE_ROWS
        execute(f"DECLARE {name} NO SCROLL CURSOR FOR ".encode() + _numbered(sql), values, prepare=False)
        while len(page := execute(f"FETCH {size} FROM {name}".encode(), prepare=False).fetchall()) == size:
            yield from page
            widest = max(sum(len(cell) for cell in row if isinstance(cell, bytes)) for row in page)
            size = max(1, min(_PAGE_ROWS, 2 * size, _PAGE_BYTES // (widest + 1)))
        execute(f"CLOSE {name}".encode(), prepare=False)
        yield from page


class Pool:
    """`subject` is how its errors name what the schema holds."""

    def __init__(
        self, url: PostgresUrl, schema: str, subject: str, *, size: int, wait_seconds: float
    ) -> None:
        self.schema = schema
        self._url = url
        self._subject = subject
        self._size = size
        self._wait_seconds = wait_seconds
        self._closed = False
        self._start()

    def close(self) -> None:
        self._check_process()
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    def has_table(self, connection: Connection, table: str) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = $1 AND tablename = $2"
        return bool(connection.execute(sql, [self.schema, table]).fetchone())

    def create_schema(self, connection: Connection) -> None:
        """A user who may create none can still be given one. IF NOT EXISTS would refuse that user."""
        if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = $1", [self.schema]).fetchone():
            connection.execute(f"CREATE SCHEMA {self.schema}".encode())

    def locking(self, wait_seconds: float) -> str:
        """The server ends a writer that stalls, or it would hold the book's lock for good."""
        return (
            "BEGIN ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL lock_timeout = {max(1, round(wait_seconds * 1000))}; "
            f"SET LOCAL idle_in_transaction_session_timeout = '{_STALLED_WRITER}'; "
            f"SELECT pg_advisory_xact_lock({self.lock_key('write')})"
        )

    def lock_key(self, purpose: str) -> int:
        return int.from_bytes(sha256(f"{self.schema} {purpose}".encode()).digest()[:7])

    @contextmanager
    def connection(self, begin: str) -> Iterator[Connection]:
        """A transaction on a pooled connection."""
        if self._closed:
            raise BookError(f"{self._subject} was closed; open it again")
        self._check_process()
        if not self._slots.acquire(timeout=self._wait_seconds):
            raise BookError(f"{self._subject} has all {self._size} connections in use; try again")
        try:
            connection = self._begin(begin)
            try:
                yield connection
                if connection.execute("COMMIT").statusmessage != "COMMIT":
                    raise BookError(f"{self._subject} rolled the transaction back")
            finally:
                self._give_back(connection)
        finally:
            self._slots.release()

    def connect(self) -> Connection:
        try:
            options: dict[str, Any] = _CONNECTING | conninfo_to_dict(self._url.connection)
        except psycopg.ProgrammingError:  # Its message quotes the URL, password and all.
            raise BookError(
                f"the URL of {self._url} has an option or an escape that libpq does not know"
            ) from None
        options["client_encoding"] = "UTF8"
        connection = psycopg.connect(**options, autocommit=True, cursor_factory=psycopg.RawCursor)
        connection.execute(f"SET search_path = {self.schema}; {_SETTINGS}".encode(), prepare=False)
        return connection

    @contextmanager
    def failures(self, but: type[Exception] | tuple[()] = ()) -> Iterator[None]:
        try:
            yield
        except but:
            raise
        except psycopg.Error as error:
            raise BookError(self.describe(error)) from error

    def describe(self, error: psycopg.Error) -> str:
        cause = next(words for kind, words in _CAUSES if isinstance(error, kind))
        first_line = str(error).strip().partition("\n")[0]
        return f"{self._subject} {cause.format(first_line)}"

    def _begin(self, begin: str) -> Connection:
        """An idle connection may have died with its server. Nothing was done on it, so take the next."""
        while True:
            try:
                connection, is_new = self._idle.pop(), False
            except IndexError:
                connection, is_new = self.connect(), True
            try:
                connection.execute(begin.encode(), prepare=False)
                return connection
            except BaseException:
                is_stale = connection.closed and not is_new
                self._give_back(connection)
                if not is_stale:
                    raise

    def _give_back(self, connection: Connection) -> None:
        with suppress(psycopg.Error):  # The first failure is the one to report.
            connection.rollback()
        if self._closed or connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
            connection.close()
        else:
            self._idle.append(connection)

    def _start(self) -> None:
        self._process = os.getpid()
        self._idle: list[Connection] = []
        self._slots = threading.BoundedSemaphore(self._size)

    def _check_process(self) -> None:
        if self._process != os.getpid():  # psycopg does not close a parent's connection in its child.
            self._start()


@lru_cache(maxsize=512)
def _numbered(sql: str) -> bytes:
    """`?` and `?2` become `$1` and `$2`."""
    numbers = count(1)
    return re.sub(r"\?(\d*)", lambda mark: f"${mark[1] or next(numbers)}", sql).encode()
