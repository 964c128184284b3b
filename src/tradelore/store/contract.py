"""What the rest of the store needs from a database. Queries are portable SQL with `?` for values."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Row = tuple[Any, ...]

IMPORT_WAIT_SECONDS = 1800

_VALUES_A_QUERY = 500


class Session(Protocol):
    """One transaction."""

    def run(self, sql: str, values: Sequence[Any] = ()) -> None: ...

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def one(self, sql: str, values: Sequence[Any] = ()) -> Row | None: ...

    def all(self, sql: str, values: Sequence[Any] = ()) -> list[Row]: ...

    def stream(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Row]:
        """Rows in bounded memory. Valid until the transaction ends."""


class Store(Protocol):
    """A book's database. Every failure of the database is raised as a BookError."""

    @property
    def name(self) -> str:
        """Where the book is, fit to show."""

    def exists(self) -> bool: ...

    def read(self) -> AbstractContextManager[Session]:
        """A consistent snapshot that never waits for a writer. A book not yet created reads as new."""

    def write(self) -> AbstractContextManager[Session]:
        """The book's one write transaction, durable once it ends. Creates the book if need be."""

    def importing(self) -> AbstractContextManager[None]:
        """Lets one import run at a time, across processes. It does not hold up other writes."""

    def scrub(self) -> None:
        """Clear away the old versions of erased texts, as far as the database lets us."""

    def close(self) -> None: ...


def marks(count: int) -> str:
    return ",".join("?" * count)


def rows_among(session: Session, sql: str, keys: Iterable[Any], *before: Any) -> list[Row]:
    """The rows for any number of keys. `{}` stands for their list, which comes after every `?`."""
    wanted, rows = sorted(set(keys)), []
    for start in range(0, len(wanted), _VALUES_A_QUERY):
        some = wanted[start : start + _VALUES_A_QUERY]
        rows += session.all(sql.format(marks(len(some))), (*before, *some))
    return rows


def upsert(table: str, columns: Sequence[str], key: Sequence[str]) -> str:
    updates = ", ".join(f"{column} = excluded.{column}" for column in columns if column not in key)
    return (
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks(len(columns))}) "
        f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {updates}"
    )
