"""How every mirror follows the log.

The cursor is kept in the mirror and written after the records that it covers. So a mirror that was down, was
killed in the middle of a batch or has lost its data goes on from what it really holds. A batch states how
things stand in the book now, which makes it harmless to write twice. No transaction on the book is open while
the mirror is waited for.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import msgspec

from tradelore.core.domain.errors import ConflictError
from tradelore.service.service import Service
from tradelore.service.work import Work
from tradelore.store import log
from tradelore.store.contract import Session

B = TypeVar("B")

_ERASED_A_CALL = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Cursor:
    sequence: int = 0
    """Every event up to this one is in the mirror."""
    place: str | None = None
    """How far the next event has come, where that takes several batches."""
    seen: int = 0
    """The size of the log when it was last read. Whatever it had erased by then is erased."""
    root: str = ""
    """Of the log at that size."""

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def decode(cls, text: str | bytes | None, mirror: str) -> Self:
        try:
            return cls() if text is None else msgspec.json.decode(text, type=cls)
        except msgspec.MsgspecError:
            raise ConflictError(f"its cursor is damaged; run {_rebuild(mirror)}") from None


class Step(NamedTuple, Generic[B]):
    batch: B
    sequence: int
    place: str | None = None


class Mirror(Protocol[B]):
    """Each call to the store has a deadline, and fails with a BrokerError that holds no secret."""

    @property
    def name(self) -> str: ...

    @property
    def concerns(self) -> Sequence[str] | None:
        """The types of event that change it, where only a few do."""

    def cursor(self) -> Cursor:
        """A store that holds nothing gives an empty one."""

    def read(self, work: Work, after: int, place: str | None) -> Step[B]:
        """A bounded batch from the book alone. It must advance, and may run on to the end of the log."""

    def write(self, batch: B, before: Cursor, after: Cursor) -> None:
        """The cursor moves last, and only if it is still `before`: the store may have lost its data since."""

    def erase(self, text_ids: Sequence[int]) -> None: ...

    def clear(self) -> None:
        """The cursor first, then all else that is ours, and nothing that is not."""

    def close(self) -> None: ...


def lag(service: Service, mirror: Mirror[Any]) -> int:
    """In events."""
    cursor = mirror.cursor()
    with service.reading() as work:
        return _size_of_its_log(work.session, mirror, cursor) - cursor.sequence


def catch_up(
    service: Service,
    mirror: Mirror[Any],
    *,
    seconds: float | None = None,
    go_on: Callable[[int], bool] = lambda _: True,
) -> int:
    """Returns the lag that is left. `go_on` is told it after each batch.

    Erasures come first, however far behind the mirror is.
    """
    deadline = None if seconds is None else time.monotonic() + seconds
    with service.reading() as work:
        goal = log.size(work.session)
    is_first = True
    while True:
        before = mirror.cursor()
        with service.reading() as work:
            size = _size_of_its_log(work.session, mirror, before)
        is_late = deadline is not None and time.monotonic() > deadline
        is_stopped = not is_first and (not go_on(size - before.sequence) or is_late)
        if is_stopped or min(before.sequence, before.seen) >= goal:
            return size - before.sequence
        _step(service, mirror, before)
        is_first = False


def is_concerned(service: Service, mirror: Mirror[Any], since: int) -> bool:
    """Whether the log has grown in a way that changes the mirror. It asks only the book."""
    with service.reading() as work:
        if mirror.concerns is None:
            return log.size(work.session) > since
        return any(log.events_after(work.session, since, mirror.concerns))


def _step(service: Service, mirror: Mirror[Any], before: Cursor) -> None:
    with service.reading() as work:
        erasures = log.events_after(work.session, before.seen, ["text.redacted"]) if before.seen else ()
        erased = [id for event in erasures for id in event.body["texts"]]
        step = mirror.read(work, before.sequence, before.place)
        seen, root = log.size(work.session), log.root(work.session).hex()
    for start in range(0, len(erased), _ERASED_A_CALL):
        mirror.erase(erased[start : start + _ERASED_A_CALL])
    mirror.write(step.batch, before, Cursor(sequence=step.sequence, place=step.place, seen=seen, root=root))


def _size_of_its_log(session: Session, mirror: Mirror[Any], cursor: Cursor) -> int:
    """Nothing is cleared unasked, since the mirror may be another book's."""
    size = log.size(session)
    if cursor.seen and (cursor.seen > size or log.root(session, cursor.seen).hex() != cursor.root):
        raise ConflictError(
            "it follows another book, or this one before it was restored; name another place for it, "
            f"or replace what it holds with {_rebuild(mirror.name)}"
        )
    return size


def _rebuild(mirror: str) -> str:
    """Without its name, the other mirror would be cleared too."""
    return f"`tradelore mirrors sync {mirror} --rebuild`"
