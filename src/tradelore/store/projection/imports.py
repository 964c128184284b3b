"""The events of an import. Its trades are staged, and count only from its closing event."""

from typing import Any

from tradelore.core.domain.errors import BookError
from tradelore.core.domain.events import Event
from tradelore.store import log, trades
from tradelore.store.contract import Session
from tradelore.store.memory import upkeep
from tradelore.store.projection.trades import include, put_trade, update_tracks


def close_import(session: Session, event: Event, prepared: upkeep.Prepared | None = None) -> None:
    """`prepared` only saves time: the tables come out the same without it."""
    session.run("DELETE FROM unclosed_imports WHERE id = ?", (event.body["import"],))
    added = upkeep.finish_import(session, event.body["import"], prepared)
    changes: upkeep.Changes = {}
    for sequence in event.body["revisions"]:
        for row in _batch_rows(log.event_at(session, sequence)):
            put_trade(session, row, changes)
    upkeep.refold(session, event.sequence, changes)
    update_tracks(session, min([*added.values(), *changes.values()], default=None), None)


def _open_import(session: Session, event: Event) -> None:
    session.run("INSERT INTO unclosed_imports VALUES (?)", (event.sequence,))


def _stage_trades(session: Session, event: Event) -> None:
    rows = _batch_rows(event)
    keys = list(map(trades.keys_of, rows))
    trades.stage(session, rows, keys, event.body["import"])
    changes: upkeep.Changes = {}
    for row, key in zip(rows, keys, strict=True):
        include(changes, row, key)
    upkeep.note(session, event.body["import"], changes)


def _batch_rows(event: Event) -> list[list[Any]]:
    if tuple(event.body["columns"]) != trades.COLUMNS:
        raise BookError(
            f"event {event.sequence} has trade columns that this Tradelore does not know; upgrade it"
        )
    rows: list[list[Any]] = event.body["rows"]
    return rows


EFFECTS = {
    ("import.opened", 1): _open_import,
    ("import.added", 1): _stage_trades,
    ("import.revised", 1): None,
    ("import.closed", 1): close_import,
}
