"""An intent's way to a logged verdict: read, decide and append in one transaction."""

from secrets import token_hex
from typing import Any

from tradelore.core.domain.errors import ConflictError
from tradelore.core.domain.events import Event
from tradelore.core.domain.symbols import canonical_signal, canonical_symbol
from tradelore.core.domain.values import UNKNOWN, to_microseconds
from tradelore.core.gate.decide import Ruling, decide
from tradelore.core.gate.explain import explain
from tradelore.core.gate.facts import Recollection, recollect
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.outcomes import setup_of
from tradelore.core.gate.policy import Policy
from tradelore.core.gate.verdict import Verdict
from tradelore.core.operations import gate as declared
from tradelore.core.operations.gate import Decision, Decisions, GateRequest
from tradelore.service.labels import regime_at
from tradelore.service.work import Work
from tradelore.store import configuration, log, verdicts
from tradelore.store.contract import Session
from tradelore.store.memory.lens import Lens

_TERMS = ("account", "symbol", "side", "signal", "stake", "currency", "leverage", "volatility", "trend")


def gate(work: Work, request: GateRequest) -> Verdict:
    session = work.session
    if request.intent_id and (earlier := verdicts.find(session, request.intent_id)):
        _require_same_terms(earlier, request)
        return verdicts.verdict_of(session, earlier)
    intent, notes = _intent(work, request)
    policy = configuration.active_policy(session)
    recollection, ruling = judge(session, intent, policy, work.now)
    explanation = explain(intent, recollection, ruling, policy)
    draft = work.draft()
    body = {
        "intent": verdicts.logged_intent(intent),
        "derived": [name for name in _TERMS if getattr(intent, name) != getattr(request, name)],
        "rationale": draft.text(request.rationale),
        "context": draft.text(request.context),
        "policy": policy.name,
        "policy_version": policy.version,
        **verdicts.logged_judgement(recollection.facts, ruling),
        "sentence": explanation.sentence,
        "evidence": verdicts.logged_evidence(session, explanation.evidence),
        "notes": notes + explanation.notes,
    }
    return verdicts.verdict_of(session, work.record("verdict.issued", body, draft))


def judge(session: Session, intent: Intent, policy: Policy, now: int) -> tuple[Recollection, Ruling]:
    """Derive the facts from the tables and decide. Writes nothing."""
    aliases = configuration.aliases(session)
    setup = setup_of(intent.signal, intent.side, intent.volatility, intent.symbol, aliases)
    recollection = recollect(Lens(session, policy.memory, aliases), setup, policy, now)
    return recollection, decide(intent, recollection.facts, policy, now)


def query_verdicts(work: Work, request: declared.VerdictsRequest) -> Decisions:
    as_of = to_microseconds(request.as_of) if request.as_of else None
    if request.intent_id is None:
        events = verdicts.newest(work.session, as_of, request.limit, request.offset)
    else:
        event = verdicts.find(work.session, request.intent_id)
        events = [event] if event and (as_of is None or event.recorded_at <= as_of) else []
    return Decisions(tuple(_decision(work.session, event) for event in events))


def _intent(work: Work, request: GateRequest) -> tuple[Intent, list[str]]:
    terms: dict[str, Any] = {name: getattr(request, name) for name in _TERMS}
    note = None
    if request.currency == UNKNOWN:
        terms["currency"] = configuration.currency_of(work.session, request.account)
    if request.volatility == UNKNOWN:
        regime, note = regime_at(work.session, request.symbol, work.now)
        terms["volatility"] = regime.volatility
        if request.trend == UNKNOWN:
            terms["trend"] = regime.trend
    intent = Intent(id=request.intent_id or token_hex(16), confidence=request.confidence, **terms)
    return intent, [note] if note else []


def _require_same_terms(earlier: Event, request: GateRequest) -> None:
    intent = verdicts.intent_of(earlier)
    forms: dict[str, Any] = {"symbol": canonical_symbol, "signal": canonical_signal}
    for name in _TERMS:
        before, now = getattr(intent, name), getattr(request, name)
        if name in earlier.body["derived"] and now == UNKNOWN:
            continue
        if forms[name](before) != forms[name](now) if name in forms else before != now:
            raise ConflictError(
                f"intent_id: {intent.id} was used before with {name} {before}, not {now}; "
                "give each new intent an id of its own"
            )


def _decision(session: Session, event: Event) -> Decision:
    texts = log.texts(session, (event.body["rationale"], event.body["context"]))
    return Decision(
        intent=verdicts.intent_of(event),
        rationale=texts.get(event.body["rationale"]),
        context=texts.get(event.body["context"]),
        actor=event.actor,
        verdict=verdicts.verdict_of(session, event),
    )


HANDLERS = {declared.GATE: gate, declared.QUERY_VERDICTS: query_verdicts}
