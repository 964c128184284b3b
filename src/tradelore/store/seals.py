"""The book's public keys and signed checkpoints."""

from collections.abc import Iterator
from datetime import date

from tradelore.core.domain.values import EPOCH, from_microseconds
from tradelore.core.ledger.notes import Checkpoint, origin_of
from tradelore.core.operations.audit import Key, SignedCheckpoint
from tradelore.store import log
from tradelore.store.contract import Session

_DAY = 86_400_000_000
_NEXT_EVENT = "SELECT sequence, recorded_at FROM events WHERE sequence > ? AND {} ORDER BY sequence LIMIT 1"
_NEWS = "type NOT IN ('checkpoint.signed', 'checkpoint.timestamped')"


def origin(session: Session) -> str:
    return origin_of(log.event_at(session, 1).body["id"])


def keys(session: Session) -> list[Key]:
    rows = session.all("SELECT public_key, added_at, endorsement FROM signing_keys ORDER BY sequence")
    return [
        Key(key=key, added_at=from_microseconds(at), endorsement=endorsement) for key, at, endorsement in rows
    ]


def checkpoint(session: Session, day: str | None = None) -> SignedCheckpoint | None:
    """The one that covers most, or the root of the last day up to `day` on which anything happened."""
    sql = "SELECT sequence, timestamp FROM checkpoints"
    if day:
        row = session.one(f"{sql} WHERE day <= ? ORDER BY day DESC LIMIT 1", (day,))
    else:
        row = session.one(f"{sql} ORDER BY size DESC, sequence DESC LIMIT 1")
    if row is None:
        return None
    event = log.event_at(session, row[0])
    return SignedCheckpoint(
        checkpoint=event.body["note"],
        size=event.body["size"],
        root=Checkpoint.parse(event.body["note"]).root.hex(),
        day=event.body["day"],
        signed_at=from_microseconds(event.recorded_at),
        timestamped=row[1] is not None,
    )


def has_news_after(session: Session, size: int) -> bool:
    return session.one(_NEXT_EVENT.format(_NEWS), (size,)) is not None


def ended_days(session: Session, today: int) -> list[tuple[int, int]]:
    """The days, counted from 1970, that have ended unsigned, each with the log's size at its end.

    A day ends at the first event of a later one, so events stamped by a clock that was set back
    join the day in progress.
    """
    first = _first_unsealed(session)
    return list(_day_ends(session, *first, today)) if first and first[1] < today else []


def is_unsealed(session: Session, day: date) -> bool:
    first = _first_unsealed(session)
    return first is not None and first[1] <= (day - EPOCH.date()).days


def without_timestamp(session: Session, limit: int) -> list[int]:
    """The sequences of the newest daily roots that no authority has stamped."""
    sql = (
        "SELECT sequence FROM checkpoints WHERE day IS NOT NULL AND timestamp IS NULL "
        "ORDER BY day DESC LIMIT ?"
    )
    return [sequence for (sequence,) in session.all(sql, (limit,))]


def sequence_of(session: Session, size: int) -> int:
    return int(session.all("SELECT max(sequence) FROM checkpoints WHERE size = ?", (size,))[0][0])


def _first_unsealed(session: Session) -> tuple[int, int] | None:
    """The first event after the last daily root, and its day."""
    sealed = session.one("SELECT size, day FROM checkpoints WHERE day IS NOT NULL ORDER BY day DESC LIMIT 1")
    sql = _NEXT_EVENT.format(_NEWS)
    row = session.one(sql, (sealed[0] if sealed else 0,))
    earliest = (date.fromisoformat(sealed[1]) - EPOCH.date()).days + 1 if sealed else 0
    return (row[0], max(earliest, row[1] // _DAY)) if row else None


def _day_ends(session: Session, sequence: int, day: int, today: int) -> Iterator[tuple[int, int]]:
    sql = _NEXT_EVENT.format("recorded_at >= ?")
    while day < today:
        later = session.one(sql, (sequence, (day + 1) * _DAY))
        yield day, later[0] - 1 if later else log.size(session)
        if later is None:
            return
        sequence, day = later[0], later[1] // _DAY
