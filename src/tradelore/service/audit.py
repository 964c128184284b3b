"""`verify` and `rebuild`: the tables follow from the log, and these show it or make it so."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tradelore.core.domain.errors import BookError, TradeloreError
from tradelore.core.domain.events import Event
from tradelore.service.gate import judge_in_book
from tradelore.service.service import Service
from tradelore.store import configuration, log, projection, verdicts
from tradelore.store.audit import BrokenLogError, checked_events, differences
from tradelore.store.contract import Session
from tradelore.store.sqlite import SqliteStore

Progress = Callable[[float], None]

_PROGRESS_STEP = 64


@dataclass(frozen=True, slots=True, kw_only=True)
class Verification:
    ok: bool
    problems: tuple[str, ...]
    events: int
    verdicts: int
    """How many were recomputed."""
    root: str | None
    """The Merkle root in hexadecimal, if the log is sound."""


def verify(service: Service, progress: Progress | None = None) -> Verification:
    """Replay the log into a scratch book, recomputing each verdict on the way, and compare the tables."""
    _require_book(service)
    recomputed, root = 0, None
    with (
        service.reading() as work,
        TemporaryDirectory(prefix="tradelore-") as folder,
        closing(
            SqliteStore(Path(folder, "replay.db"), lambda _: None, wait_seconds=1, durable=False)
        ) as store,
        store.write() as scratch,
    ):
        try:
            for event, payload in _events(work.session, progress):
                recomputed += event.type == "verdict.issued"
                log.insert(scratch, event, payload)
                _replay(scratch, event, recompute=True)
            root = log.root(work.session).hex()
            problems = tuple(differences(work.session, scratch))
        except BrokenLogError as error:
            problems = (str(error),)
        events = log.size(work.session)
    return Verification(ok=not problems, problems=problems, events=events, verdicts=recomputed, root=root)


def rebuild(service: Service, progress: Progress | None = None) -> int:
    """Make the tables anew from the log, in one transaction. Returns the number of events."""
    _require_book(service)
    with service.writing() as work:
        projection.clear(work.session)
        try:
            for event, _ in _events(work.session, progress):
                _replay(work.session, event, recompute=False)
        except BrokenLogError as error:
            raise BookError(f"{error}, so nothing was rebuilt; restore the book from a backup") from None
        return log.size(work.session)


def _require_book(service: Service) -> None:
    if not service.store.exists():
        raise BookError(f"there is no book at {service.store.name}; check --db or TRADELORE_DB")


def _events(session: Session, progress: Progress | None) -> Iterator[tuple[Event, bytes]]:
    size = log.size(session)
    for event, payload in checked_events(session):
        if progress and event.sequence % _PROGRESS_STEP == 0:
            progress(event.sequence / size)
        yield event, payload


def _replay(session: Session, event: Event, *, recompute: bool) -> None:
    projection.require_known(event)
    try:
        is_sound = not (recompute and event.type == "verdict.issued") or _follows(session, event)
        projection.apply(session, event)
    except (TradeloreError, LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise BrokenLogError(f"event {event.sequence} cannot be applied ({error})") from error
    if not is_sound:
        raise BrokenLogError(f"verdict v{event.sequence} does not follow from the events before it")


def _follows(session: Session, event: Event) -> bool:
    in_force = configuration.in_force(session)
    judged = judge_in_book(session, verdicts.intent_of(event), in_force, event.recorded_at)
    again = [
        verdicts.logged_judgement(in_force.policies[mode], recollection.facts, ruling, "")
        for mode, (recollection, ruling) in judged.items()
    ]
    logged = filter(None, (event.body, event.body["observation"]))
    return list(map(verdicts.without_words, logged)) == list(map(verdicts.without_words, again))
