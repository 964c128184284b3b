"""A decision record as one flat row. Lists stay JSON, in a cell each."""

import json
from collections.abc import Sequence

from tradelore.core.domain.wire import to_wire
from tradelore.service.copies.records import Record

COLUMNS = (
    *("kind", "id", "at", "account", "symbol", "side", "signal", "actor", "intent_id"),
    *("stake", "stake_currency", "volatility", "trend", "confidence", "rationale", "context"),
    *("action", "stake_factor", "allowed_stake", "verdict_rationale", "reasons", "policy", "policy_version"),
    *("trade_ids", "status", "provenance", "entry_price", "exit_price", "quantity", "fees"),
    *("closed_at", "pnl", "currency", "pnl_r", "unconfirmed"),
    *("shadow_closed_at", "shadow_pnl", "shadow_pnl_r"),
    *("evidence", "fills", "adds", "exits"),
)


def flat(record: Record) -> list[object]:
    """In the order of COLUMNS. What is unknown is None."""
    opened = [each.trade for each in record.trades]
    cells = _picked(record, *COLUMNS[:8], "confidence", "rationale", "context")
    if stated := record.intent or next(iter(opened), None):
        cells |= _picked(stated, "stake", "volatility", "trend") | {"stake_currency": stated.currency}
    if len(opened) == 1:
        cells |= _picked(
            opened[0], "intent_id", "provenance", "entry_price", "exit_price", "quantity", "fees"
        )
    if (verdict := record.verdict) is not None:  # A block is false.
        cells |= _picked(verdict, "intent_id", "action", "stake_factor", "policy", "policy_version") | {
            "allowed_stake": verdict.stake,
            "verdict_rationale": verdict.rationale,
            "reasons": " ".join(reason.code for reason in verdict.reasons),
            "evidence": _listed(verdict.evidence),
        }
    if record.outcome:
        cells |= _picked(record.outcome, "closed_at", "pnl", "currency", "pnl_r", "provenance", "unconfirmed")
    for shadow in record.shadows[:1]:
        cells |= {f"shadow_{name}": getattr(shadow, name) for name in ("closed_at", "pnl", "pnl_r")}
    adds = dict.fromkeys([*record.adds, *(add for each in record.trades for add in each.adds)])
    cells |= {
        "trade_ids": " ".join(trade.id for trade in opened),
        "status": " ".join(trade.status for trade in opened),
        "fills": _listed(record.fills),
        "adds": _listed(list(adds)),
        "exits": _listed([exit for each in record.trades for exit in each.exits]),
    }
    return [to_wire(cells.get(name)) for name in COLUMNS]


def _picked(value: object, *names: str) -> dict[str, object]:
    return {name: getattr(value, name) for name in names}


def _listed(values: Sequence[object]) -> str | None:
    return json.dumps(to_wire(values), separators=(",", ":")) if values else None
