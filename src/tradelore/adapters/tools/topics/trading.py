"""A trade from end to end: size it, ask the gate, open, close and reflect."""

import logging
from secrets import token_hex
from typing import Annotated

from pydantic import Field

from tradelore.adapters.tools import arguments as an
from tradelore.adapters.tools.arguments import about
from tradelore.adapters.tools.desk import Desk
from tradelore.adapters.tools.replies import QUEUED, compact, known
from tradelore.adapters.tools.tool import Json, reads, writes
from tradelore.core.domain import validation as checked
from tradelore.core.domain.errors import ConflictError, InputError, TradeloreError
from tradelore.core.domain.trade import Trade
from tradelore.core.domain.values import UNLABELLED
from tradelore.core.gate.verdict import unavailable
from tradelore.core.ledger.canonical import fingerprint
from tradelore.core.memory.reflection import Mistake
from tradelore.core.operations.gate import GATE
from tradelore.core.operations.memory import REFLECT
from tradelore.core.operations.operation import Request
from tradelore.core.operations.sizing import SIZE
from tradelore.core.operations.trades import CLOSE_TRADE, CREATE_TRADE, REDUCE_TRADE

_Stake = Annotated[checked.Positive, about("The money committed, before leverage. Not lots.")]
_Currency = Annotated[checked.Currency | None, about("If not the account's.")]
_NOT_IN_A_VERDICT = (
    *("decided_at", "policy", "policy_version", "caps", "observation", "receipt"),
    *("account", "detail", "halts", "side", "signal"),
)
_EVIDENCE = 3
_UNLABELLED = (
    "It has no signal, so no strategy will learn from it. Give the verdict's intent_id, or a signal."
)
_UNCONFIRMED = "This account follows its broker's feed, so your report can only tighten the gate."

_log = logging.getLogger("tradelore")


class Entry(Request):
    symbol: an.Symbol
    side: checked.Side
    signal: an.Signal
    stake: _Stake
    rationale: Annotated[checked.Text | None, about("Why you want to enter.")] = None
    context: Annotated[checked.Text | None, about("The market now, in words.")] = None
    confidence: an.Confidence | None = None
    volatility: an.Volatility = None
    trend: an.Trend = None
    atr: an.Atr = None
    entry_price: checked.Positive | None = None
    stop_price: checked.Positive | None = None
    target_price: checked.Positive | None = None
    leverage: checked.Positive | None = None
    currency: _Currency = None
    intent_id: Annotated[
        checked.Label | None, about("New for each entry. A retry gets the same verdict.")
    ] = None


@writes(idempotent=False, allow=False, action="block")
async def gate_entry(desk: Desk, given: Entry) -> Json:
    """Ask before every entry. Enter only if allow is true, and with at most the stake returned. A block is
    final: do not reword the entry to get past it. The verdict is logged and may reserve room."""
    intent_id = given.intent_id or token_hex(8)
    try:
        verdict = await desk.call(GATE, **an.own_fields(given) | {"intent_id": intent_id})
    except (InputError, ConflictError):
        raise
    except TradeloreError as error:
        _log.error("Entry blocked: %s", error)
        verdict = unavailable(intent_id, str(error), desk.now)
    shown: Json = compact(verdict, *_NOT_IN_A_VERDICT)
    shown["stake_factor"] = verdict.stake_factor  # Rounding could raise it.
    return shown | known(evidence=shown.get("evidence", [])[:_EVIDENCE])


class Opening(Request):
    symbol: an.Symbol
    side: checked.Side
    intent_id: Annotated[
        checked.Label | None, about("The verdict's. It brings the signal and reasoning.")
    ] = None
    trade_id: Annotated[checked.Label | None, about("If not the intent_id.")] = None
    signal: an.Signal | None = None
    entry_price: checked.Amount | None = None
    quantity: checked.Positive | None = None
    stake: _Stake | None = None
    stop_price: Annotated[checked.Amount | None, about("Give it: it defines 1 R.")] = None
    fees: checked.Amount | None = None
    currency: _Currency = None
    rationale: checked.Text | None = None
    opened_at: Annotated[checked.Time | None, about("If not now. ISO 8601.")] = None


@writes(idempotent=False)
async def open_trade(desk: Desk, given: Opening) -> Json:
    """Record that an entry was filled, even one that the gate did not allow. It places no order."""
    an.require_past(desk.now, opened_at=given.opened_at)
    id = given.trade_id or given.intent_id or token_hex(8)
    trade = await desk.report(CREATE_TRADE, **an.own_fields(given) | {"id": id})
    return _reported(id, trade, "signal", "opened_at", "stake")


class Closing(an.OnTrade):
    exit_price: checked.Amount | None = None
    pnl: Annotated[
        checked.Amount | None,
        about("Net of fees. Else it is the move times the quantity, which is wrong for lots and contracts."),
    ] = None
    fees: checked.Amount | None = None
    rationale: Annotated[checked.Text | None, about("Why you left.")] = None
    context: Annotated[checked.Text | None, about("The market now, in words.")] = None
    closed_at: Annotated[checked.Time | None, about("If not now. ISO 8601.")] = None
    quantity: Annotated[checked.Positive | None, about("Only to close a part. It needs an exit_id.")] = None
    exit_id: Annotated[checked.Label | None, about("New for each partial exit.")] = None


@writes(idempotent=True)
async def close_trade(desk: Desk, given: Closing) -> Json:
    """Record that a position was closed, and why. It is never gated, even in a halt. Then call reflect."""
    an.require_past(desk.now, closed_at=given.closed_at)
    fields = an.own_fields(given)
    if given.quantity is None:
        del fields["quantity"]
        terms = fingerprint(compact([given.exit_price, given.pnl]))
        trade = await desk.report(CLOSE_TRADE, **fields | {"exit_id": given.exit_id or f"close-{terms}"})
    elif given.exit_id is None:
        raise InputError(
            "exit_id: a partial exit needs one, such as exit-1; or leave quantity out to close all"
        )
    else:
        fields["at"] = fields.pop("closed_at")
        trade = await desk.report(REDUCE_TRADE, **fields)
    return _reported(given.trade_id, trade, "closed_at", "pnl", "pnl_r")


class Lesson(an.OnTrade):
    lesson: Annotated[checked.Text | None, about("What to remember next time.")] = None
    expected: checked.Text | None = None
    matched: checked.Text | None = None
    diverged: checked.Text | None = None
    mistakes: Annotated[
        list[Mistake] | None, Field(max_length=20, description="Repeated ones make your sizing more careful.")
    ] = None


@writes(idempotent=True)
async def reflect(desk: Desk, given: Lesson) -> Json:
    """Add a lesson to a closed trade, for the next recall to show. Returns what its own figures say."""
    reflection = await desk.call(REFLECT, **an.own_fields(given))
    return {**compact(reflection, "account", "lessons"), "lessons_stored": len(reflection.lessons)}


class Sizing(Request):
    signal: an.Signal
    symbol: an.Symbol | None = None
    side: checked.Side | None = None
    volatility: an.Volatility = None
    trend: an.Trend = None
    entry_price: checked.Positive | None = None
    stop_price: checked.Positive | None = None
    leverage: checked.Positive | None = None
    currency: _Currency = None


@reads()
async def size_position(desk: Desk, given: Sizing) -> Json:
    """How much does the evidence justify risking? Fractional Kelly, shrunk for uncertainty and cut after
    losses. Each filter narrows the evidence. It is advice: still ask gate_entry."""
    shown: Json = compact(await desk.call(SIZE, **an.own_fields(given)))
    return shown


def _reported(id: str, trade: Trade | None, *names: str) -> Json:
    if trade is None:
        return {"trade_id": id, "queued": True, "notes": [QUEUED]}
    shown = {name: compact(getattr(trade, name)) for name in ("status", *names, "currency")}
    notes = [_UNLABELLED] * (shown.get("signal") == UNLABELLED) + [_UNCONFIRMED] * trade.unconfirmed
    return known(trade_id=id, **shown, notes=notes)
