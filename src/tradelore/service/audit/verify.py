"""`verify`: replay the log into a scratch book, check everything on the way, and compare the tables."""

from dataclasses import dataclass

from tradelore.core.domain.events import Event
from tradelore.core.gate.logged import logged_judgement, without_words
from tradelore.service.audit.replay import Progress, applying, events_of, require_book, scratch_tables
from tradelore.service.audit.signatures import Kept, Signatures
from tradelore.service.gate import judge_in_book
from tradelore.service.service import Service
from tradelore.store import configuration, log, projection, verdicts
from tradelore.store.audit import BrokenLogError, candle_faults, differences
from tradelore.store.contract import Session


@dataclass(frozen=True, slots=True, kw_only=True)
class Verification:
    ok: bool
    problems: tuple[str, ...]
    notes: tuple[str, ...] = ()
    events: int = 0
    signed_events: int = 0
    """How many of them a checkpoint in the log covers."""
    verdicts: int = 0
    """How many were derived and decided again."""
    checkpoints: int = 0
    timestamps: int = 0
    root: str | None = None
    """The Merkle root in hexadecimal, if the log is sound."""


def verify(service: Service, progress: Progress | None = None, kept: Kept | None = None) -> Verification:
    """It only reads the book, and needs no private key."""
    kept = kept or Kept()
    if (kept.checkpoints or kept.receipts) and not service.store.exists():
        return Verification(ok=False, problems=(f"the book at {service.store.name} is gone or empty",))
    require_book(service)
    recomputed, root = 0, None
    with service.reading() as work, scratch_tables() as scratch:
        signatures = Signatures(scratch, kept)
        try:
            for event, payload in events_of(work.session, progress):
                log.insert(scratch, event, payload)
                with applying(event):
                    signatures.check(event)
                    recomputed += _recompute(scratch, event)
                    projection.apply(scratch, event)
            problems = list(signatures.against_kept())
            root = None if problems else log.root(scratch).hex()
            problems += (*differences(work.session, scratch), *candle_faults(work.session))
        except BrokenLogError as error:
            problems = [str(error)]
        return Verification(
            ok=not problems,
            problems=tuple(problems),
            notes=tuple(signatures.notes),
            events=log.size(work.session),
            signed_events=signatures.signed_events,
            verdicts=recomputed,
            checkpoints=signatures.checkpoints,
            timestamps=signatures.timestamps,
            root=root,
        )


def _recompute(session: Session, event: Event) -> bool:
    """Whether it was a verdict."""
    if event.type != "verdict.issued":
        return False
    in_force = configuration.in_force(session)
    judged = judge_in_book(session, verdicts.intent_of(event), in_force, event.recorded_at)
    again = [
        logged_judgement(in_force.policies[mode], each.facts, ruling)
        for mode, (each, ruling) in judged.items()
    ]
    logged = filter(None, (event.body, event.body["observation"]))
    if list(map(without_words, logged)) != list(map(without_words, again)):
        raise BrokenLogError(f"verdict v{event.sequence} does not follow from the events before it")
    return True
