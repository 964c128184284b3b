"""Holding the book to its log. A check that fails is a result, not an error."""

from datetime import UTC, datetime, time, timedelta
from typing import Annotated

from pydantic import Field

from tradelore.adapters.tools import arguments as an
from tradelore.adapters.tools.arguments import about
from tradelore.adapters.tools.desk import Desk
from tradelore.adapters.tools.replies import known, number, score, stored, when
from tradelore.adapters.tools.tool import Json, reads
from tradelore.adapters.tradememory.words import regime_word
from tradelore.core.domain import validation as checked
from tradelore.core.domain.errors import InputError, NotFoundError
from tradelore.core.gate.verdict import Verdict
from tradelore.core.operations.audit import QUERY_RECORDS, VERIFY_BOOK, VERIFY_DAY, VERIFY_TRADE, Record
from tradelore.core.operations.operation import Offset, Request

_Sequence = Annotated[int, Field(ge=0, description="The whole book is checked anyway.")]
_WHOLE = (
    "Only a checkpoint kept elsewhere shows that the log was not cut short: `tradelore verify --checkpoint`."
)
_EMPTY = "The book has no trades. If it should have, it was replaced or this is the wrong one."
_NO_RANGE = "The whole book was checked, since a range cannot show a forged or deleted trade."
_NO_REBUILD = (
    "Nothing was rebuilt or sent: the book signs each root once, and the operator sets up timestamps."
)


class Range(Request):
    from_seq: _Sequence | None = None
    to_seq: _Sequence | None = None


@reads(verified=False)
async def verify_audit_chain(desk: Desk, given: Range) -> Json:
    """Check the whole book against its log: hashes, signatures, every verdict and every trade. It takes
    seconds or more on a large book. If it fails, stop trading and tell the operator."""
    if given.to_seq is not None and (given.from_seq or 0) > given.to_seq:
        raise InputError("from_seq: is above to_seq; swap them, or leave both out")
    found = await desk.call(VERIFY_BOOK)
    notes = [_NO_RANGE] * bool(given.model_fields_set) + [_WHOLE if found.trades else _EMPTY] * found.ok
    return {
        "verified": found.ok,
        "checked_count": found.broken_at - 1 if found.broken_at else found.events,
        "first_break_at": found.broken_at,
        "reason": stored("; ".join(found.problems)),  # It may quote a forged row.
        "trade_count": found.trades,
        "verdict_count": found.verdicts,
        "signed_count": found.signed_events,
        **known(notes=notes),
    }


@reads(verified=False)
async def verify_audit_hash(desk: Desk, given: an.OnTrade) -> Json:
    """Check that one trade, with its result, size and texts, is exactly as it was logged."""
    found = await desk.call(VERIFY_TRADE, **an.own_fields(given))
    entry = found.entry
    return {
        "trade_id": given.trade_id,
        "verified": found.problem is None,
        "stored_hash": found.logged_hash,
        "recomputed_hash": found.found_hash,
        "chain_entry": entry
        and {
            "sequence_num": entry.sequence,
            "prev_hash": entry.root_before,
            "data_hash": entry.leaf_hash,
            "chained_at": when(entry.recorded_at),
            "actor": entry.actor,
        },
        **known(reason=stored(found.problem)),
    }


class Day(Request):
    date: Annotated[checked.Time, about("A UTC day that has ended, such as 2026-01-05.")]
    rebuild: Annotated[bool, about("No effect.")] = False
    request_tsa: Annotated[bool | None, about("No effect.")] = None
    include_token: Annotated[bool, about("Include the RFC 3161 timestamp, if there is one.")] = False


@reads(verified=False)
async def get_daily_root(desk: Desk, given: Day) -> Json:
    """The signed Merkle root of the log at the end of a day, checked against that day's events."""
    day = given.date.date()
    start = datetime.combine(day, time(), UTC)
    asked = {
        "date": day.isoformat(),
        "period_start": when(start),
        "period_end": when(start + timedelta(days=1)),
        "rebuilt": False,
        **known(notes=[_NO_REBUILD] * bool(given.rebuild or given.request_tsa)),
    }
    try:
        found = await desk.call(VERIFY_DAY, day=day)
    except NotFoundError as error:
        nothing = dict.fromkeys(("root_hash", "stored_root", "recomputed_root"))
        return {"verified": False, "reason": str(error), "has_tsa_token": False, **nothing, **asked}
    signed = found.signed
    return {
        "verified": found.problem is None,
        **known(reason=found.problem),
        **dict.fromkeys(("root_hash", "stored_root"), signed.root),
        "recomputed_root": found.recomputed_root,
        "prev_root_hash": found.root_before,
        **dict.fromkeys(("record_count", "leaf_count"), found.events),
        "first_sequence": signed.size - found.events + 1 if found.events else None,
        "last_sequence": signed.size if found.events else None,
        "generated_at": when(signed.signed_at),
        "checkpoint": signed.checkpoint,
        "has_tsa_token": found.timestamp is not None,
        **known(tsa_token_b64=found.timestamp if given.include_token else None),
        **asked,
    }


class Export(Request):
    trade_id: Annotated[checked.Label | None, about("One trade. The other filters then do not apply.")] = None
    strategy: an.Strategy | None = None
    start: Annotated[checked.Time | None, about("Opened at or after. ISO 8601.")] = None
    end: Annotated[checked.Time | None, about("Opened before.")] = None
    limit: an.Limit = 50
    offset: Offset = 0


@reads(records=[], count=0)
async def export_audit_trail(desk: Desk, given: Export) -> Json:
    """Trades as decision records, newest first, each with its verdict and hash. Long: keep limit low."""
    found = await desk.call(
        QUERY_RECORDS,
        id=given.trade_id,
        signal=given.strategy,
        since=given.start,
        before=given.end,
        limit=given.limit + 1,
        offset=given.offset,
    )
    records = [_record(each) for each in found.records[: given.limit]]
    following = given.offset + given.limit if len(found.records) > given.limit else None
    return {"records": records, "count": len(records), **known(next_offset=following)}


def _record(record: Record) -> Json:
    trade = record.trade
    held = trade.closed_at - trade.opened_at if trade.closed_at and trade.opened_at else None
    return {
        "record_id": trade.id,
        "timestamp": when(trade.opened_at or trade.closed_at),
        "agent_id": trade.account,
        "model_version": None,
        "decision_type": "ENTRY",
        "symbol": trade.symbol,
        "direction": trade.side,
        "strategy": trade.signal,
        "signal_source": stored(trade.rationale or trade.context),
        "confidence_score": trade.confidence,
        "market": {
            "price": number(trade.entry_price),
            "regime": regime_word(trade.volatility, trade.trend),
            "atr_d1": trade.atr,
        },
        "memory": _memory(record.verdict),
        "risk": {"position_size": number(trade.quantity), **known(stop_price=number(trade.stop_price))},
        "exit_timestamp": when(trade.closed_at),
        "exit_reason": stored("\n".join(each.rationale for each in record.exits if each.rationale)),
        "pnl": number(trade.pnl),
        "pnl_r": score(trade.pnl_r),
        "hold_duration_minutes": None if held is None else held // timedelta(minutes=1),
        "data_hash": record.hash,
        **known(status=trade.status, currency=trade.currency, provenance=trade.provenance),
    }


def _memory(verdict: Verdict | None) -> Json:
    if verdict is None:
        return {"similar_trades": []}
    similar = [each.id for each in verdict.evidence]
    return {"similar_trades": similar, "verdict_id": verdict.verdict_id, "verdict": verdict.rationale}
