"""An import's validated rows, held in a temporary file so that its size is not bounded by memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import apsw
import msgspec

from tradelore.core.domain.errors import BookError
from tradelore.store import trades


class Copy(msgspec.Struct, array_like=True, gc=False):
    """One file's statement of a trade."""

    row: list[Any]
    """With its texts spelled out."""
    file: int
    place: str
    whole: bool

    @property
    def key(self) -> tuple[str, str]:
        return self.row[trades.ACCOUNT], self.row[trades.ID]


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Copy).decode


class Spool:
    """Holds one copy for each account and id, in the order that they first came."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection

    def add(self, copies: Sequence[Copy]) -> list[Copy]:
        """Returns the copies that it did not take, because it holds one of that trade already."""
        before, last = self._connection.total_changes(), self._connection.last_insert_rowid()
        rows = [(*copy.key, _encode(copy)) for copy in copies]
        self._connection.executemany("INSERT OR IGNORE INTO spool VALUES (?, ?, ?)", rows)
        if self._connection.total_changes() - before == len(copies):
            return []
        taken = set(self._connection.execute("SELECT account, id FROM spool WHERE rowid > ?", (last,)))
        left = []
        for copy in copies:
            if copy.key in taken:
                taken.remove(copy.key)
            else:
                left.append(copy)
        return left

    def replace(self, copy: Copy) -> None:
        self._connection.execute(
            "UPDATE spool SET copy = ? WHERE account = ? AND id = ?", (_encode(copy), *copy.key)
        )

    def find(self, account: str, id: str) -> Copy | None:
        sql = "SELECT copy FROM spool WHERE account = ? AND id = ?"
        copy = self._connection.execute(sql, (account, id)).get
        return _decode(copy) if copy else None

    def discard(self, copies: Sequence[Copy]) -> None:
        sql = "DELETE FROM spool WHERE account = ? AND id = ?"
        self._connection.executemany(sql, [copy.key for copy in copies])

    def count(self) -> int:
        return int(self._connection.execute("SELECT count(*) FROM spool").get)

    def batches(self, size: int) -> Iterator[list[Copy]]:
        sql, last = "SELECT rowid, copy FROM spool WHERE rowid > ? ORDER BY rowid LIMIT ?", 0
        while rows := list(self._connection.execute(sql, (last, size))):
            last = rows[-1][0]
            yield [_decode(copy) for _, copy in rows]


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
