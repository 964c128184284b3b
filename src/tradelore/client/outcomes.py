"""Outcomes, made safe to deliver late and more than once."""

from datetime import datetime
from secrets import token_hex
from typing import Any

import msgspec

from tradelore.client.protocol import params_of
from tradelore.core.domain.errors import InputError
from tradelore.core.domain.trade import Trade
from tradelore.core.domain.wire import time_text
from tradelore.core.operations import trades
from tradelore.core.operations.operation import Operation, Request
from tradelore.core.operations.orders import RECORD_ORDER

# The field that makes each one idempotent, and the one that says when it happened.
OUTCOMES: dict[str, tuple[str, str]] = {
    trades.CREATE_TRADE.name: ("id", "opened_at"),
    trades.ADD_TO_TRADE.name: ("add_id", "at"),
    trades.REDUCE_TRADE.name: ("exit_id", "at"),
    trades.CLOSE_TRADE.name: ("exit_id", "closed_at"),
    trades.RECORD_FILL.name: ("id", "at"),
    RECORD_ORDER.name: ("order_id", "at"),
}


class Outcome(msgspec.Struct, frozen=True):
    """As it lies in the spool. Later releases must be able to read it."""

    method: str
    params: dict[str, Any]
    stamp: dict[str, str]
    """The time that this client chose, if its caller gave none."""


def outcome_of(operation: Operation[Any, Any], request: Request, now: datetime) -> Outcome:
    """With the id and the time that the server would otherwise choose on arrival."""
    id, time = OUTCOMES[operation.name]
    params = {id: token_hex(16)} | params_of(request)
    is_timed = time in params or "closed_at" in params
    return Outcome(operation.name, params, {} if is_timed else {time: time_text(now)})


def read_outcome(content: bytes) -> Outcome:
    try:
        outcome = msgspec.json.decode(content, type=Outcome)
    except ValueError:
        raise InputError("the file is damaged") from None
    if outcome.method not in OUTCOMES:
        raise InputError("the file holds no outcome")
    return outcome


def stand_in(outcome: Outcome) -> Any:
    """What the caller gets while the outcome waits. Raises InputError for a trade that cannot be."""
    if outcome.method == trades.CREATE_TRADE.name:
        request = trades.CreateTrade.parse(outcome.params | outcome.stamp)
        stated: dict[str, Any] = dict(request) | {"provenance": request.provenance or "reported"}
        return Trade(**stated, status="closed" if request.closed_at else "open")
    return trades.ChangedTrades(()) if outcome.method == trades.RECORD_FILL.name else None
