"""The log as notices for those who follow it live.

A notice holds only the fields that are listed here, so a new kind of event gives nothing away: no
token's digest, no free text and no rows of an import.
"""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from tradelore.core.domain.events import Event
from tradelore.core.domain.values import Provenance, from_microseconds
from tradelore.core.operations.access import QUERY_TOKENS
from tradelore.core.operations.operation import Caller
from tradelore.service.service import Service
from tradelore.store import log, projection

_PAGE = 200
_BATCHES = ("import.added", "import.revised", "import.fills", "import.refolded")
_TYPES = sorted({type for type, _ in projection.EFFECTS if type not in _BATCHES})
_PARTS = ("intent", "trade", "fill", "policy", "signal", "judgment")
_FIELDS = frozenset(
    {
        "id",
        "intent_id",
        "trade_id",
        "order_id",
        "account",
        "symbol",
        "side",
        "signal",
        "status",
        "target",
        "name",
        "role",
        "rule",
    }
    | {"action", "stake_factor", "sentence", "policy", "version"}
    | {"outcome", "made_by", "vetoed_by", "answer", "verdict_id"}
    | {"stake", "quantity", "price", "pnl", "amount", "currency"}
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice:
    sequence: int
    type: str
    recorded_at: datetime
    occurred_at: datetime
    actor: str
    provenance: Provenance | None
    summary: dict[str, Any]


def last_sequence(service: Service) -> int:
    with service.reading() as work:
        return log.size(work.session)


def notices_after(service: Service, sequence: int, caller: Caller) -> tuple[list[Notice], int]:
    """The next notices that `caller` may see, and the sequence number to go on from."""
    with service.reading() as work:
        events = list(islice(log.events_after(work.session, sequence, _TYPES), _PAGE))
        reached = events[-1].sequence if len(events) == _PAGE else log.size(work.session)
    return [notice for notice in map(_notice, events) if _may_see(caller, notice)], reached


def _notice(event: Event) -> Notice:
    parts = [part for name in _PARTS if isinstance(part := event.body.get(name), dict)]
    summary = {
        name: value
        for part in (*parts, event.body)
        for name, value in part.items()
        if name in _FIELDS and not isinstance(value, dict | list)
    }
    if event.type == "verdict.issued":
        summary |= {"intent_id": summary["id"], "rationale": summary.pop("sentence")}
        summary["id"] = f"v{event.sequence}"
    if event.type == "signal.judged":
        summary["signal"] = summary.pop("name")
    if event.type == "account.set":
        summary["account"] = summary.pop("name")
    return Notice(
        sequence=event.sequence,
        type=event.type,
        recorded_at=from_microseconds(event.recorded_at),
        occurred_at=from_microseconds(event.occurred_at),
        actor=event.actor,
        provenance=event.provenance,
        summary=summary,
    )


def _may_see(caller: Caller, notice: Notice) -> bool:
    if notice.type.startswith(("token.", "login.")):
        return QUERY_TOKENS.allows(caller.role)
    return caller.account is None or notice.summary.get("account") in (None, caller.account)
