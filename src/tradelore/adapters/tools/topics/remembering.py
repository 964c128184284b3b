"""Storing a finished trade, and reading one back."""

from datetime import datetime
from secrets import token_hex
from typing import Annotated

from tradelore.adapters.tools import arguments as an
from tradelore.adapters.tools.arguments import about
from tradelore.adapters.tools.desk import Desk
from tradelore.adapters.tools.replies import (
    BRIEF_CHARACTERS,
    FULL_CHARACTERS,
    QUEUED,
    compact,
    known,
    number,
    score,
    stored,
    when,
)
from tradelore.adapters.tools.tool import Json, reads, writes
from tradelore.adapters.tradememory.words import context_of, notes_of, regime_of, regime_word
from tradelore.core.domain import validation as checked
from tradelore.core.domain.errors import ConflictError, InputError
from tradelore.core.domain.symbols import canonical_signal
from tradelore.core.domain.trade import Trade
from tradelore.core.memory.reflection import Reflection
from tradelore.core.operations.memory import QUERY_REFLECTIONS
from tradelore.core.operations.operation import Request
from tradelore.core.operations.queries import QUERY_TRADE
from tradelore.core.operations.trades import CREATE_TRADE

_LAYERS = ["episodic", "semantic", "procedural", "affective", "trade_records"]


class Remember(Request):
    symbol: an.Symbol
    direction: checked.Side
    entry_price: checked.Amount
    exit_price: checked.Amount
    pnl: Annotated[checked.Amount, about("Net of fees, in the account's currency. A loss is negative.")]
    strategy_name: an.Strategy
    market_context: Annotated[checked.Text, about("The market at entry, in words.")]
    pnl_r: Annotated[checked.Number | None, about("The result over the amount risked.")] = None
    context_regime: an.Regime = None
    context_atr_d1: an.Atr = None
    confidence: an.Confidence = 0.5
    reflection: Annotated[checked.Text | None, about("What you learned.")] = None
    max_adverse_excursion: checked.Amount | None = None
    trade_id: Annotated[checked.Label | None, about("Give one, and a retry is harmless.")] = None
    timestamp: Annotated[checked.Time | None, about("When it closed, if not now. ISO 8601.")] = None
    entry_timestamp: an.Time = None
    exit_timestamp: an.Time = None
    lot_size: Annotated[an.Size, about("Lots, shares or contracts.")] = None


@writes(idempotent=False)
async def remember_trade(desk: Desk, given: Remember) -> Json:
    """Record a trade that has already closed, in one call. For one that you began with open_trade, use
    close_trade instead."""
    fields = _trade_fields(given, desk.now)
    try:
        trade = await desk.report(CREATE_TRADE, **fields)
    except ConflictError:
        if given.exit_timestamp or given.timestamp:
            raise
        # A retry that names no time means the first try's.
        first = (await desk.call(QUERY_TRADE, id=fields["id"])).trade
        trade = await desk.report(CREATE_TRADE, **fields | known(closed_at=first.closed_at))
    notes = an.regime_notes(given.context_regime, "it is kept only in the context's text")
    if trade is None:
        notes.append(QUEUED)
    elif _differs(trade, fields):
        notes.append(
            "This trade_id was stored before with other details, which stand. reflect adds a lesson."
        )
    return {
        "memory_id": fields["id"],
        "symbol": fields["symbol"],
        "direction": given.direction,
        "strategy": given.strategy_name,
        "stored_at": when(trade.closed_at if trade else fields["closed_at"]),
        "memory_layers": _LAYERS,
        "status": "stored",
        **known(queued=trade is None or None, notes=notes),
    }


@reads()
async def get_trade_reflection(desk: Desk, given: an.OnTrade) -> Json:
    """One trade in full: why it was opened and closed, its lessons, and what its figures show."""
    detail = await desk.call(QUERY_TRADE, id=given.trade_id, account=given.account)
    trade, reflection = detail.trade, None
    if trade.is_finished:
        found = await desk.call(QUERY_REFLECTIONS, id=trade.id, account=trade.account)
        reflection = found.reflections[0].reflection
    reasons = (text for each in detail.exits for text in (each.rationale, each.context) if text)
    return {
        "trade_id": trade.id,
        "symbol": trade.symbol,
        "direction": trade.side,
        "strategy": trade.signal,
        "timestamp": when(trade.opened_at or trade.closed_at),
        "market_context": {
            "description": stored(trade.context, FULL_CHARACTERS),
            "entry_price": number(trade.entry_price),
            "regime": regime_word(trade.volatility, trade.trend),
            "atr_d1": trade.atr,
        },
        "reasoning": stored(trade.rationale or trade.context, FULL_CHARACTERS),
        "exit_price": number(trade.exit_price),
        "pnl": number(trade.pnl),
        "exit_reasoning": stored("\n".join(reasons), FULL_CHARACTERS),
        "lessons": lessons_of(trade, reflection, FULL_CHARACTERS),
        "grade": None,
        "tags": list(reflection.mistakes if reflection else ()),
        **known(
            status=trade.status,
            closed_at=when(trade.closed_at),
            pnl_r=score(trade.pnl_r),
            lot_size=number(trade.quantity),
            currency=trade.currency,
            provenance=trade.provenance,
            derived_reflection=compact(reflection, "trade_id", "account", "mistakes", "lessons"),
        ),
    }


def lessons_of(trade: Trade, reflection: Reflection | None, limit: int = BRIEF_CHARACTERS) -> str | None:
    """All that was written about a trade. The newest comes first, so that a cut spares it."""
    written = [
        text if name == "lesson" else f"{name.capitalize()}: {text}"
        for lesson in reversed(reflection.lessons if reflection else ())
        for name in ("lesson", "expected", "matched", "diverged")
        if (text := getattr(lesson, name))
    ]
    return stored("\n".join(filter(None, (*written, trade.notes))), limit)


def _trade_fields(given: Remember, now: datetime) -> Json:
    times = {name: getattr(given, name) for name in ("timestamp", "entry_timestamp", "exit_timestamp")}
    an.require_past(now, **times)
    closed_at = given.exit_timestamp or given.timestamp or now
    is_earlier = given.timestamp is not None and given.timestamp < closed_at
    opened_at = given.entry_timestamp or (given.timestamp if is_earlier else None)
    if opened_at and opened_at > closed_at:
        raise InputError(f"entry_timestamp: is after the close at {when(closed_at)}; correct one of them")
    return {
        "id": given.trade_id or f"owm-{token_hex(6)}",
        "symbol": given.symbol.upper(),
        "side": given.direction,
        "signal": given.strategy_name,
        "opened_at": opened_at,
        "closed_at": closed_at,
        **{name: getattr(given, name) for name in ("entry_price", "exit_price", "pnl", "pnl_r")},
        "quantity": given.lot_size,
        **regime_of(given.context_regime),
        "atr": given.context_atr_d1,
        # The default is no statement, and would count as one in the calibration of confidence.
        "confidence": given.confidence if "confidence" in given.model_fields_set else None,
        "context": context_of(given.market_context, given.context_regime),
        "notes": notes_of([given.reflection], given.max_adverse_excursion),
    }


def _differs(trade: Trade, fields: Json) -> bool:
    names = ("entry_price", "exit_price", "pnl_r", "quantity", "context", "notes")
    return canonical_signal(trade.signal) != canonical_signal(fields["signal"]) or any(
        fields[name] not in (None, getattr(trade, name)) for name in names
    )
