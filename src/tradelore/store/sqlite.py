"""A book in one SQLite file, shared by any number of threads and processes.

WAL mode lets readers run beside the writer, and `synchronous=FULL` makes a commit durable before it
is acknowledged. Writes begin IMMEDIATE: a deferred transaction that reads and then writes can fail
halfway, however long it is willing to wait.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import apsw

from tradelore.core.domain.errors import BookError
from tradelore.store import migrations
from tradelore.store.contract import IMPORT_WAIT_SECONDS, Row, Session

_APPLICATION_ID = 0x544C4F52  # "TLOR"
_IDLE_READERS = 4
# SQLite's own back-off sleeps up to 100 ms and would miss every gap between an import's batches.
_POLL_SECONDS = 0.0003
_CACHE_KIBIBYTES = 32_768
_FRUGAL_KIBIBYTES = 2048
"""Enough for work that only appends, and reads what is recent."""

CAUSES: dict[type[apsw.Error], str] = {
    apsw.BusyError: "is locked by another process; try again when that one has finished",
    apsw.FullError: "cannot grow because the disk is full; free some space",
    apsw.IOError: "cannot be read or written; its disk is full or failing, or a quota is reached",
    apsw.NotADBError: "is not a Tradelore book; check --db or TRADELORE_DB",
    apsw.CorruptError: "is damaged; restore it from a backup",
    apsw.ReadOnlyError: "is read-only; check the permissions of the file and its folder",
    apsw.CantOpenError: "cannot be opened; check the path and its permissions",
}


class SqliteSession:
    def __init__(self, connection: apsw.Connection, file: int | None = None) -> None:
        self.connection = connection
        self.file = file

    def run(self, sql: str, values: Sequence[Any] = ()) -> None:
        self.connection.execute(sql, values).fetchall()

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self.connection.executemany(sql, rows)

    def one(self, sql: str, values: Sequence[Any] = ()) -> Row | None:
        rows = self.connection.execute(sql, values).fetchall()
        return rows[0] if rows else None

    def all(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        return self.connection.execute(sql, values).fetchall()

    def stream(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Row]:
        return iter(self.connection.execute(sql, values))


class Transaction:
    def __init__(self, connection: apsw.Connection, begin: str, book: str) -> None:
        self._connection = connection
        self._begin = f"{begin}; PRAGMA user_version"
        self._book = book

    def __enter__(self) -> None:
        try:
            # A newer release may have migrated the book since we opened it.
            migrations.refuse_newer(self._connection.execute(self._begin).get, self._book)
        except BaseException:
            self._roll_back()
            raise

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        try:
            if error is None:
                self._connection.execute("COMMIT")
        finally:
            self._roll_back()

    def _roll_back(self) -> None:
        if self._connection.in_transaction:
            with suppress(apsw.Error):  # The first failure is the one to report.
                self._connection.execute("ROLLBACK")


class SqliteStore:
    """`found` writes a new book's first events, in the transaction that creates its tables."""

    def __init__(
        self,
        path: Path,
        found: Callable[[Session], None],
        *,
        wait_seconds: float,
        durable: bool = True,
        frugal: bool = False,
    ) -> None:
        self._cache_kibibytes = _FRUGAL_KIBIBYTES if frugal else _CACHE_KIBIBYTES
        self._path = path.absolute()
        self.name = str(self._path)
        self._found = found
        self._wait_seconds = wait_seconds
        self._durable = durable
        self._closed = False
        self._start()
        # Even reading needs some space. A book opened without it works as soon as there is some.
        with self._failures(), suppress(apsw.IOError):
            if reader := self._connect(create=False):
                self._readers.append(reader)

    def _start(self) -> None:
        self._process = os.getpid()
        self._writing = threading.Lock()
        self._writer: SqliteSession | None = None
        self._readers: list[SqliteSession] = []

    def exists(self) -> bool:
        with self._failures():
            if self._readers or self._writer:
                return True
            if reader := self._connect(create=False):
                self._readers.append(reader)  # Another thread may take it at once.
        return reader is not None

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._failures():
            self._check_usable()
            try:
                stored: SqliteSession | None = self._readers.pop()
            except IndexError:
                stored = self._connect(create=False)
            if stored is None:
                with blank_book(self._found) as session:
                    yield session
                return
            try:
                with Transaction(stored.connection, "BEGIN", self.name):
                    yield stored
            except BaseException:
                stored.connection.close(force=True)  # An abandoned cursor would pin its snapshot.
                raise
            is_reusable = not stored.connection.readonly("main")  # It might not see a later write.
            if is_reusable and len(self._readers) < _IDLE_READERS and not self._closed:
                self._readers.append(stored)
            else:
                stored.connection.close(force=True)

    @contextmanager
    def write(self) -> Iterator[Session]:
        self._check_usable()
        if not self._writing.acquire(timeout=self._wait_seconds):
            raise BookError(f"the book at {self._path} is busy with another write; try again")
        try:
            session = self._writer = self._writer or self._connect(create=True)
            if session is None:
                raise BookError(f"the book at {self._path} could not be created")
            if session.file != self._file():
                raise BookError(f"the book at {self._path} was deleted or replaced while open; open it again")
            with Transaction(session.connection, "BEGIN IMMEDIATE", self.name):
                yield session
        except apsw.Error as error:
            raise self._failure(error) from error
        finally:
            self._writing.release()

    @contextmanager
    def importing(self) -> Iterator[None]:
        # A lock on a second, empty database: portable, and the system frees it if we die.
        with self._failures():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            lock = apsw.Connection(f"{self._path.resolve()}-import")
            try:
                lock.set_busy_timeout(IMPORT_WAIT_SECONDS * 1000)
                lock.execute("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE").fetchall()
                yield
            finally:
                lock.close()

    def scrub(self) -> None:
        """Erased bytes are zeroed in the file; this empties the write-ahead log of their old pages."""
        with self._failures(), self._writing:
            if self._writer and self._writer.all("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
                raise BookError(
                    f"the text is erased, but a long read keeps an old copy in {self._path}-wal; "
                    "run this again when it has ended"
                )

    def close(self) -> None:
        self._check_process()
        self._closed = True
        with self._writing:
            for session in (*self._readers, self._writer):
                if session:
                    session.connection.close(force=True)
            self._readers, self._writer = [], None

    def _check_process(self) -> None:
        if self._process != os.getpid():
            # A connection must not be used, or even closed, on the far side of a fork.
            _INHERITED.append((self._writer, self._readers))
            self._start()

    def _check_usable(self) -> None:
        if self._closed:
            raise BookError(f"the book at {self._path} was closed; open it again")
        self._check_process()

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except apsw.Error as error:
            raise self._failure(error) from error

    def _failure(self, error: apsw.Error) -> BookError:
        cause = CAUSES.get(type(error), f"failed ({error}); run `tradelore verify`")
        return BookError(f"the book at {self._path} {cause}")

    def _connect(self, *, create: bool) -> SqliteSession | None:
        """None where there is no book yet and we may not create one."""
        if self._path.is_dir():
            raise BookError(f"{self._path} is a folder; name a file in it, such as book.db")
        if create:
            self._create_file()
        elif not self._path.is_file() or not self._path.stat().st_size:
            return None
        session = SqliteSession(open_file(self._path, may_freeze=not create), self._file())
        try:
            session.connection.set_busy_handler(patience(self._wait_seconds))
            version = self._version(session)
            if not version and not create:
                session.connection.close()
                return None
            session.run(f"PRAGMA synchronous = {'FULL' if self._durable else 'OFF'}; PRAGMA fullfsync = ON")
            session.run(f"PRAGMA cache_size = -{self._cache_kibibytes}; PRAGMA trusted_schema = OFF")
            session.run("PRAGMA secure_delete = ON")
            if version < migrations.FORMAT_VERSION:
                use_wal(session, self._wait_seconds)
                self._migrate(session)
        except BaseException:
            session.connection.close(force=True)
            raise
        return session

    def _file(self) -> int | None:
        """Which file the path now leads to. Writes to one that has been replaced would be lost."""
        try:
            return os.stat(self.name).st_ino  # noqa: PTH116 - Every verdict pays for this call.
        except OSError:
            return None

    def _create_file(self) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            # Only a new file is opened here: closing any handle drops this process's locks on it.
            with suppress(FileExistsError):
                os.close(os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except OSError as error:
            raise BookError(f"the book at {self._path} cannot be created: {error.strerror}") from error

    def _version(self, session: SqliteSession) -> int:
        ((application, version, tables),) = session.all(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
            "FROM pragma_application_id, pragma_user_version"
        )
        if application != _APPLICATION_ID and (application or tables):
            raise BookError(
                f"{self._path} is another program's database, not a Tradelore book; check --db or "
                "TRADELORE_DB. To read a bot's database, use `tradelore import`"
            )
        migrations.refuse_newer(version, self.name)
        return int(version)

    def _migrate(self, session: SqliteSession) -> None:
        with Transaction(session.connection, "BEGIN IMMEDIATE", self.name):
            version = self._version(session)  # Another process may have got here first.
            _run_migrations(session, version)
            session.run(f"PRAGMA application_id = {_APPLICATION_ID}")
            session.run(f"PRAGMA user_version = {migrations.FORMAT_VERSION}")
            if not version:
                self._found(session)


def open_file(path: Path, *, may_freeze: bool) -> apsw.Connection:
    """A reader that cannot make a write-ahead log, and finds none, takes the file as it is."""
    if may_freeze and not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists():
        flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        return apsw.Connection(f"{path.as_uri()}?immutable=1", flags=flags)
    return apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READWRITE)


def use_wal(session: Session, wait_seconds: float) -> None:
    keep_waiting, tries = patience(wait_seconds), 0
    while True:
        try:
            session.run("PRAGMA journal_mode = WAL")
            return
        except apsw.BusyError:  # This one statement does not go through the busy handler.
            if not keep_waiting(tries):
                raise
            tries += 1


def patience(wait_seconds: float) -> Callable[[int], bool]:
    deadline = 0.0

    def keep_waiting(tries: int) -> bool:
        nonlocal deadline
        if not tries:
            deadline = time.monotonic() + wait_seconds
        time.sleep(_POLL_SECONDS)
        return time.monotonic() < deadline

    return keep_waiting


@contextmanager
def blank_book(found: Callable[[Session], None]) -> Iterator[Session]:
    """A new book in memory, which is how one that has not been created yet reads."""
    with closing(apsw.Connection(":memory:")) as connection:
        session = SqliteSession(connection)
        _run_migrations(session, 0)
        found(session)
        yield session


def _run_migrations(session: Session, version: int) -> None:
    for script in migrations.scripts_after(version):
        session.run(dialect(script))


def dialect(script: str) -> str:
    """Only this exact spelling makes a key the row id, which saves an index."""
    return script.replace("BIGINT PRIMARY KEY", "INTEGER PRIMARY KEY")


_INHERITED: list[object] = []
