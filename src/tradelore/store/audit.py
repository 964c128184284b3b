"""Checks of the stored log against itself, and of one set of tables against another."""

from collections.abc import Iterator
from itertools import zip_longest

from msgspec import DecodeError

from tradelore.core.domain.errors import BookError
from tradelore.core.domain.events import TEXTS_PER_EVENT, Event, text_digest
from tradelore.store import log
from tradelore.store.contract import Session
from tradelore.store.projection import DERIVED_TABLES


class BrokenLogError(BookError):
    """Names the first record that is not as it was written."""


def checked_events(session: Session) -> Iterator[tuple[Event, bytes]]:
    """Each event with its stored bytes, once its hashes and its texts have been checked."""
    expected = texts = 0
    rows = session.stream("SELECT sequence, type, recorded_at, nodes, payload FROM events ORDER BY sequence")
    for expected, (sequence, type, recorded_at, nodes, payload) in enumerate(rows, 1):
        if sequence != expected:
            raise BrokenLogError(f"event {expected} is missing from the log")
        if not isinstance(payload, bytes) or nodes != log.nodes_for(session, sequence, payload):
            raise BrokenLogError(f"event {sequence} does not match its hash")
        try:
            event = Event.decode(payload)
        except (DecodeError, TypeError):
            raise BrokenLogError(f"event {sequence} cannot be read") from None
        if (event.sequence, event.type, event.recorded_at) != (sequence, type, recorded_at):
            raise BrokenLogError(f"event {sequence} is filed under another number, type or time than its own")
        if event.texts:
            _check_texts(session, event)
        texts += len(event.texts)
        yield event, payload
    if not expected:
        raise BrokenLogError("the log is empty, though every book starts with an event")
    if session.all("SELECT count(*) FROM texts")[0][0] != texts:
        raise BrokenLogError("the book holds a text that belongs to no event")


def differences(found: Session, expected: Session) -> Iterator[str]:
    """For each table that differs, its first row that does."""
    for table, key in DERIVED_TABLES.items():
        sql = f"SELECT {key}, {table}.* FROM {table} ORDER BY {key}"
        width = key.count(",") + 1
        for row, wanted in zip_longest(found.stream(sql), expected.stream(sql)):
            if row == wanted:
                continue
            if row and wanted and row[:width] == wanted[:width]:
                fault = "differs from the log"
            elif row and not _holds(expected, table, key, row[:width]):
                fault = "is not in the log"
            else:
                row, fault = wanted, "is missing"
            yield f"table {table}: the row for {' / '.join(map(str, row[:width]))} {fault}"
            break


def _holds(session: Session, table: str, key: str, values: tuple[object, ...]) -> bool:
    clause = " AND ".join(f"{column} = ?" for column in key.split(", "))
    return session.one(f"SELECT 1 FROM {table} WHERE {clause}", values) is not None


def _check_texts(session: Session, event: Event) -> None:
    first = event.sequence * TEXTS_PER_EVENT
    rows = session.all(
        "SELECT id, salt, body FROM texts WHERE id >= ? AND id < ?", (first, first + len(event.texts))
    )
    digests = {
        id: text_digest(salt, body)
        for id, salt, body in rows
        if isinstance(salt, bytes) and isinstance(body, str)
    }
    for id, digest in enumerate(event.texts, first):
        if digests.get(id) != digest:
            raise BrokenLogError(f"a text of event {event.sequence} was changed or removed")
