"""A book in a PostgreSQL schema of its own, shared by any number of servers.

Each write takes the book's advisory lock and reads at READ COMMITTED, so it sees every write before it.
A database sequence would not do for the log: it leaves gaps, and its numbers need not commit in order.
Reads see one snapshot and take no lock.
"""

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg

from tradelore.core.domain.errors import BookError
from tradelore.store import migrations
from tradelore.store.contract import IMPORT_WAIT_SECONDS, Session
from tradelore.store.locations import PostgresUrl
from tradelore.store.pool import Connection, Pool, PostgresSession
from tradelore.store.sqlite import blank_book

MAX_CONNECTIONS = 20


class PostgresStore:
    """It opens while the server is down, and works again as soon as the server does."""

    def __init__(self, url: PostgresUrl, found: Callable[[Session], None], *, wait_seconds: float) -> None:
        self.name = str(url)
        self._found = found
        self._pool = Pool(
            url,
            f"tradelore_{url.book}",
            f"the book at {url}",
            size=MAX_CONNECTIONS,
            wait_seconds=wait_seconds,
        )
        self._locking = self._pool.locking(wait_seconds)
        self._import_locks: dict[tuple[int, int], Connection] = {}
        self._is_current = False
        with suppress(psycopg.OperationalError), self._pool.failures(but=psycopg.OperationalError):
            self._open()

    def exists(self) -> bool:
        with self._pool.failures(), self._pool.connection("BEGIN READ ONLY") as connection:
            return self._version(connection) > 0

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._pool.failures():
            if not self._is_current and not self._open():
                with blank_book(self._found) as session:
                    yield session
                return
            with self._pool.connection("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as connection:
                self._refuse_newer(connection)
                yield PostgresSession(connection)

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self._pool.failures():
            if not self._is_current:
                self._migrate()
            with self._pool.connection(self._locking) as connection:
                self._refuse_newer(connection)
                self._require_import_lock()
                yield PostgresSession(connection)

    @contextmanager
    def importing(self) -> Iterator[None]:
        with self._pool.failures(), self._pool.connect() as connection:
            connection.execute(f"SET statement_timeout = {IMPORT_WAIT_SECONDS * 1000}".encode())
            connection.execute(f"SELECT pg_advisory_lock({self._pool.lock_key('import')})".encode())
            self._import_locks[_thread()] = connection
            try:
                yield
            finally:
                del self._import_locks[_thread()]

    def scrub(self) -> None:
        with self._pool.failures(), self._pool.connect() as connection:
            connection.execute("VACUUM texts")

    def close(self) -> None:
        self._pool.close()

    def _require_import_lock(self) -> None:
        """The lock dies with its connection, and another import may then take over the staged trades."""
        if lock := self._import_locks.get(_thread()):
            try:
                lock.execute("SELECT 1")
            except psycopg.Error as error:
                raise BookError(
                    f"the connection to the book at {self.name} was lost; run the import again"
                ) from error

    def _open(self) -> bool:
        """Whether there is a book. An older one is migrated."""
        with self._pool.connection("BEGIN READ ONLY") as connection:
            version = self._version(connection)
        if 0 < version < migrations.FORMAT_VERSION:
            self._migrate()
        self._is_current = version > 0
        return self._is_current

    def _migrate(self) -> None:
        with self._pool.connection(self._locking) as connection:
            version = self._version(connection)
            if not version:
                self._pool.create_schema(connection)
                connection.execute(
                    "CREATE TABLE format (version BIGINT NOT NULL); INSERT INTO format VALUES (0)"
                )
            for script in migrations.scripts_after(version):
                connection.execute(dialect(script).encode())
                connection.execute("UPDATE format SET version = version + 1")
            if not version:
                self._found(PostgresSession(connection))
        self._is_current = True

    def _version(self, connection: Connection) -> int:
        return self._refuse_newer(connection) if self._pool.has_table(connection, "format") else 0

    def _refuse_newer(self, connection: Connection) -> int:
        """Asked in every transaction: a newer release may have migrated the book since we opened it."""
        ((version,),) = connection.execute(
            f"SELECT max(version) FROM {self._pool.schema}.format".encode()
        ).fetchall()
        migrations.refuse_newer(version or 0, self.name)
        return int(version or 0)


def _thread() -> tuple[int, int]:
    """A forked child's thread has the number of its parent's."""
    return os.getpid(), threading.get_ident()


def dialect(script: str) -> str:
    """Text sorts by its bytes, as in SQLite, because the order of ids decides the order of a fold."""
    return re.sub(
        r"\bTEXT\b", 'TEXT COLLATE "C"', script.replace(" WITHOUT ROWID", "").replace("BLOB", "BYTEA")
    )
