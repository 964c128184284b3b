"""Verdicts in the log: what their events hold, and how they are found."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from tradelore.core.domain.events import Event
from tradelore.core.domain.values import from_microseconds
from tradelore.core.gate.decide import Ruling
from tradelore.core.gate.facts import Facts
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.memory import Mark
from tradelore.core.gate.policy import Policy
from tradelore.core.gate.verdict import Cap, Evidence, Observation, Reason, Verdict
from tradelore.core.ledger.canonical import as_stored
from tradelore.store import log
from tradelore.store.contract import Session, marks
from tradelore.store.rows import RowFormat

_INTENT = RowFormat(Intent)
_EVIDENCE = RowFormat(Evidence)
_EVIDENCE_ROW = (
    f"SELECT {', '.join(_EVIDENCE.columns).replace('pnl_r', 'result_r')} FROM trade_rows "
    "WHERE account = ? AND id = ?"
)


class Waiting(NamedTuple):
    """A blocked entry whose shadow has no outcome yet."""

    symbol_key: str
    sequence: int
    account: str
    side: str
    signal_key: str
    decided_at: int


def find(session: Session, intent_id: str) -> Event | None:
    row = session.one("SELECT sequence FROM verdicts WHERE intent_id = ?", (intent_id,))
    return log.event_at(session, row[0]) if row else None


def newest(session: Session, as_of: int | None, limit: int, offset: int) -> list[Event]:
    rows = session.all(
        "SELECT sequence FROM events WHERE type = 'verdict.issued' "
        "AND recorded_at <= coalesce(?, recorded_at) ORDER BY sequence DESC LIMIT ? OFFSET ?",
        (as_of, limit, offset),
    )
    return [log.event_at(session, sequence) for (sequence,) in rows]


def logged_intent(intent: Intent) -> dict[str, Any]:
    return _INTENT.named(_INTENT.plain(intent))


def intent_of(event: Event) -> Intent:
    return _INTENT.from_plain([event.body["intent"][name] for name in _INTENT.columns])


def logged_judgement(policy: Policy, facts: Facts, ruling: Ruling, sentence: str) -> dict[str, Any]:
    judgement: dict[str, Any] = as_stored(ruling)
    judgement.update(
        policy=policy.name, policy_version=policy.version, facts=as_stored(facts), sentence=sentence
    )
    return judgement


def without_words(judgement: Mapping[str, Any]) -> list[Any]:
    """The part of a logged judgement that must come out the same again. Its wording is free to improve."""
    caps = [
        {**cap, "reason": cap["reason"] and {**cap["reason"], "lifts": None, "detail": None}}
        for cap in judgement["caps"]
    ]
    return [caps, *(judgement[name] for name in ("facts", "action", "stake_factor", "stake", "refusals"))]


def logged_evidence(session: Session, evidence: Sequence[Mark]) -> list[list[Any]]:
    """The trades as they stand now, since a later correction must not change what a verdict showed."""
    return [list(row) for mark in evidence for row in session.all(_EVIDENCE_ROW, (mark.account, mark.id))]


def verdict_of(session: Session, event: Event) -> Verdict:
    body, intent = event.body, event.body["intent"]
    texts = log.texts(session, _EVIDENCE.text_ids(body["evidence"]))
    caps = tuple(map(_cap, body["caps"]))
    return Verdict(
        allow=body["action"] != "block",
        action=body["action"],
        stake_factor=body["stake_factor"],
        stake=Decimal(body["stake"]),
        currency=intent["currency"],
        rationale=body["sentence"],
        verdict_id=f"v{event.sequence}",
        intent_id=intent["id"],
        decided_at=from_microseconds(event.recorded_at),
        volatility=intent["volatility"],
        trend=intent["trend"],
        policy=body["policy"],
        policy_version=body["policy_version"],
        reasons=tuple(cap.reason for cap in sorted(caps, key=lambda cap: cap.factor) if cap.reason),
        caps=caps,
        evidence=tuple(_EVIDENCE.decode(row, texts) for row in body["evidence"]),
        notes=tuple(body["notes"]),
        reserved_until=body["reservation"] and from_microseconds(body["reservation"]["until"]),
        observation=body["observation"] and _observation(body["observation"]),
    )


def _observation(logged: Mapping[str, Any]) -> Observation:
    stated = {name: logged[name] for name in ("policy", "policy_version", "action", "stake_factor")}
    return Observation(**stated, rationale=logged["sentence"])


def _cap(logged: Mapping[str, Any]) -> Cap:
    return Cap(**{**logged, "reason": logged["reason"] and _reason(logged["reason"])})


def _reason(logged: Mapping[str, Any]) -> Reason:
    limit, observed = (
        Decimal(number) if isinstance(number, str) else number
        for number in (logged["limit"], logged["observed"])
    )
    lifts_at = logged["lifts_at"] and datetime.fromisoformat(logged["lifts_at"])
    return Reason(**{**logged, "limit": limit, "observed": observed, "lifts_at": lifts_at})


def between(session: Session, since: int, until: int) -> Iterator[Event]:
    sql = (
        "SELECT payload FROM events WHERE type = 'verdict.issued' "
        "AND recorded_at BETWEEN ? AND ? ORDER BY sequence"
    )
    return (Event.decode(payload) for (payload,) in session.stream(sql, (since, until)))


def waiting_shadows(session: Session, symbol_keys: Sequence[str], since: int) -> list[Waiting]:
    sql = (
        f"SELECT * FROM shadows WHERE symbol_key IN ({marks(len(symbol_keys))}) "
        "AND decided_at >= ? ORDER BY sequence"
    )
    return list(map(Waiting._make, session.all(sql, (*symbol_keys, since))))
