"""An import's validated rows, held in a temporary file so that its size is not bounded by memory."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import apsw

from tradelore.core.domain.errors import BookError
from tradelore.store import trades
from tradelore.store.contract import marks, upsert

_PUT = upsert("spool", ("account", "id", "copy"), ("account", "id"))


class Copy(NamedTuple):
    """One file's statement of a trade."""

    row: list[Any]
    """With its texts spelled out."""
    file: int
    place: str
    whole: bool

    @property
    def key(self) -> tuple[str, str]:
        return self.row[trades.ACCOUNT], self.row[trades.ID]


class Spool:
    """Holds one copy for each account and id, in the order that they first came."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection

    def put(self, copies: Sequence[Copy]) -> None:
        self._connection.executemany(_PUT, [(*copy.key, pickle.dumps(tuple(copy))) for copy in copies])

    def find(self, account: str, ids: Sequence[str]) -> list[Copy]:
        sql = f"SELECT copy FROM spool WHERE account = ? AND id IN ({marks(len(ids))})"
        return [Copy(*pickle.loads(copy)) for (copy,) in self._connection.execute(sql, (account, *ids))]

    def discard(self, copies: Sequence[Copy]) -> None:
        sql = "DELETE FROM spool WHERE account = ? AND id = ?"
        self._connection.executemany(sql, [copy.key for copy in copies])

    def count(self) -> int:
        return int(self._connection.execute("SELECT count(*) FROM spool").get)

    def batches(self, size: int) -> Iterator[list[Copy]]:
        sql, last = "SELECT rowid, copy FROM spool WHERE rowid > ? ORDER BY rowid LIMIT ?", 0
        while rows := list(self._connection.execute(sql, (last, size))):
            last = rows[-1][0]
            yield [Copy(*pickle.loads(copy)) for _, copy in rows]


@contextmanager
def spool() -> Iterator[Spool]:
    connection = apsw.Connection("")  # SQLite's own private file, which goes even if the process is killed.
    try:
        connection.execute(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768; "
            "CREATE TABLE spool (account TEXT, id TEXT, copy BLOB, PRIMARY KEY (account, id)); BEGIN"
        ).fetchall()
        yield Spool(connection)
    except apsw.Error as error:
        raise BookError(
            f"the import's temporary file failed ({error}); free some space for temporary files"
        ) from error
    finally:
        connection.close(force=True)
