"""A book in a PostgreSQL schema of its own, shared by any number of servers.

Each write takes the book's advisory lock and reads at READ COMMITTED, so it sees every write before it.
A database sequence would not do for the log: it leaves gaps, and its numbers need not commit in order.
Reads see one snapshot and take no lock.

The pool is our own because a refused entry must name its cause at once. psycopg's pool reconnects in
the background, and reports only that it timed out.
"""

import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from hashlib import sha256
from itertools import count
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from tradelore.core.domain.errors import BookError
from tradelore.store import migrations
from tradelore.store.contract import IMPORT_WAIT_SECONDS, Row, Session
from tradelore.store.locations import PostgresUrl
from tradelore.store.sqlite import blank_book

MAX_CONNECTIONS = 20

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


class _Session:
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


class PostgresStore:
    """It opens while the server is down, and works again as soon as the server does."""

    def __init__(self, url: PostgresUrl, found: Callable[[Session], None], *, wait_seconds: float) -> None:
        self.name = str(url)
        self._url = url
        self._found = found
        self._wait_seconds = wait_seconds
        self._schema = f"tradelore_{url.book}"
        self._closed = self._is_current = False
        self._start()
        with suppress(psycopg.OperationalError), self._failures(but=psycopg.OperationalError):
            self._open()

    def exists(self) -> bool:
        with self._failures(), self._connection("BEGIN READ ONLY") as connection:
            return self._version(connection) > 0

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._failures():
            if not self._is_current and not self._open():
                with blank_book(self._found) as session:
                    yield session
                return
            with self._connection("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as connection:
                self._refuse_newer(connection)
                yield _Session(connection)

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self._failures():
            if not self._is_current:
                self._migrate()
            with self._connection(self._locking()) as connection:
                self._refuse_newer(connection)
                self._require_import_lock()
                yield _Session(connection)

    @contextmanager
    def importing(self) -> Iterator[None]:
        with self._failures(), self._connect() as connection:
            connection.execute(f"SET statement_timeout = {IMPORT_WAIT_SECONDS * 1000}".encode())
            connection.execute(f"SELECT pg_advisory_lock({self._lock_key('import')})".encode())
            self._import_locks[threading.get_ident()] = connection
            try:
                yield
            finally:
                del self._import_locks[threading.get_ident()]

    def scrub(self) -> None:
        with self._failures(), self._connect() as connection:
            connection.execute("VACUUM texts")

    def close(self) -> None:
        self._check_process()
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    def _start(self) -> None:
        self._process = os.getpid()
        self._idle: list[Connection] = []
        self._import_locks: dict[int, Connection] = {}
        self._slots = threading.BoundedSemaphore(MAX_CONNECTIONS)

    def _check_process(self) -> None:
        if self._process != os.getpid():  # psycopg does not close a parent's connection in its child.
            self._start()

    def _require_import_lock(self) -> None:
        """The lock dies with its connection, and another import may then take over the staged trades."""
        if lock := self._import_locks.get(threading.get_ident()):
            try:
                lock.execute("SELECT 1")
            except psycopg.Error as error:
                raise BookError(
                    f"the connection to the book at {self.name} was lost; run the import again"
                ) from error

    def _open(self) -> bool:
        """Whether there is a book. An older one is migrated."""
        with self._connection("BEGIN READ ONLY") as connection:
            version = self._version(connection)
        if 0 < version < migrations.FORMAT_VERSION:
            self._migrate()
        self._is_current = version > 0
        return self._is_current

    def _migrate(self) -> None:
        with self._connection(self._locking()) as connection:
            version = self._version(connection)
            if not version:
                if not connection.execute(
                    "SELECT 1 FROM pg_namespace WHERE nspname = $1", [self._schema]
                ).fetchone():
                    connection.execute(f"CREATE SCHEMA {self._schema}".encode())
                connection.execute(
                    "CREATE TABLE format (version BIGINT NOT NULL); INSERT INTO format VALUES (0)"
                )
            for script in migrations.scripts_after(version):
                connection.execute(_dialect(script).encode())
                connection.execute("UPDATE format SET version = version + 1")
            if not version:
                self._found(_Session(connection))
        self._is_current = True

    def _version(self, connection: Connection) -> int:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = $1 AND tablename = 'format'"
        return self._refuse_newer(connection) if connection.execute(sql, [self._schema]).fetchone() else 0

    def _refuse_newer(self, connection: Connection) -> int:
        """Asked in every transaction: a newer release may have migrated the book since we opened it."""
        ((version,),) = connection.execute(
            f"SELECT max(version) FROM {self._schema}.format".encode()
        ).fetchall()
        migrations.refuse_newer(version or 0, self.name)
        return int(version or 0)

    def _locking(self) -> str:
        """The server ends a writer that stalls, or it would hold the book's lock for good."""
        return (
            "BEGIN ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL lock_timeout = {max(1, round(self._wait_seconds * 1000))}; "
            f"SET LOCAL idle_in_transaction_session_timeout = '{_STALLED_WRITER}'; "
            f"SELECT pg_advisory_xact_lock({self._lock_key('write')})"
        )

    def _lock_key(self, purpose: str) -> int:
        return int.from_bytes(sha256(f"{self._schema} {purpose}".encode()).digest()[:7])

    @contextmanager
    def _connection(self, begin: str) -> Iterator[Connection]:
        """A transaction on a pooled connection."""
        if self._closed:
            raise BookError(f"the book at {self.name} was closed; open it again")
        self._check_process()
        if not self._slots.acquire(timeout=self._wait_seconds):
            raise BookError(
                f"the book at {self.name} has all {MAX_CONNECTIONS} connections in use; try again"
            )
        try:
            connection = self._begin(begin)
            try:
                yield connection
                if connection.execute("COMMIT").statusmessage != "COMMIT":
                    raise BookError(f"the book at {self.name} rolled the transaction back")
            finally:
                self._give_back(connection)
        finally:
            self._slots.release()

    def _begin(self, begin: str) -> Connection:
        """An idle connection may have died with its server. Nothing was done on it, so take the next."""
        while True:
            try:
                connection, is_new = self._idle.pop(), False
            except IndexError:
                connection, is_new = self._connect(), True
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

    def _connect(self) -> Connection:
        try:
            options: dict[str, Any] = _CONNECTING | conninfo_to_dict(self._url.connection)
        except psycopg.ProgrammingError:  # Its message quotes the URL, password and all.
            raise BookError(
                f"the URL of {self.name} has an option or an escape that libpq does not know"
            ) from None
        options["client_encoding"] = "UTF8"
        connection = psycopg.connect(**options, autocommit=True, cursor_factory=psycopg.RawCursor)
        connection.execute(f"SET search_path = {self._schema}; {_SETTINGS}".encode(), prepare=False)
        return connection

    @contextmanager
    def _failures(self, but: type[Exception] | tuple[()] = ()) -> Iterator[None]:
        try:
            yield
        except but:
            raise
        except psycopg.Error as error:
            cause = next(words for kind, words in _CAUSES if isinstance(error, kind))
            first_line = str(error).strip().partition("\n")[0]
            raise BookError(f"the book at {self.name} {cause.format(first_line)}") from error


@lru_cache(maxsize=512)
def _numbered(sql: str) -> bytes:
    """`?` and `?2` become `$1` and `$2`."""
    numbers = count(1)
    return re.sub(r"\?(\d*)", lambda mark: f"${mark[1] or next(numbers)}", sql).encode()


def _dialect(script: str) -> str:
    """Text sorts by its bytes, as in SQLite, because the order of ids decides the order of a fold."""
    return re.sub(
        r"\bTEXT\b", 'TEXT COLLATE "C"', script.replace(" WITHOUT ROWID", "").replace("BLOB", "BYTEA")
    )
