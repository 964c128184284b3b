"""Order events, and a trade's timeline from its reasoning to its result."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from tradelore.core.domain import validation as checked
from tradelore.core.domain.fills import Fill
from tradelore.core.domain.orders import OrderEvent, OrderStatus
from tradelore.core.domain.trade import Trade
from tradelore.core.domain.values import DEFAULT_ACCOUNT, one_of
from tradelore.core.operations.operation import READERS, REPORTERS, Done, Operation, Request
from tradelore.core.operations.trades import FillSide

MAX_STEPS = 1000

_Size = Annotated[checked.Amount, Field(ge=0)]
_parse_status = one_of(get_args(OrderStatus), {"canceled": "cancelled", "partially_filled": "partly_filled"})


class RecordOrder(Request):
    """Record a step of an order, however late or repeated. It moves no trade and no reservation."""

    order_id: checked.Label
    status: Annotated[OrderStatus, BeforeValidator(_parse_status)]
    at: checked.Time | None = None
    account: checked.Label = DEFAULT_ACCOUNT
    symbol: checked.Symbol | None = None
    side: FillSide | None = None
    quantity: _Size | None = None
    price: checked.Amount | None = None
    filled: _Size | None = None
    remaining: _Size | None = None
    average_price: checked.Amount | None = None
    code: checked.Label | None = None
    notes: checked.Text | None = None
    intent_id: checked.Label | None = None
    fill_id: checked.Label | None = None
    trade_id: checked.Label | None = None
    provenance: checked.Provenance | None = None


class TimelineRequest(Request):
    """The story of a trade, or of an intent that may never have become one."""

    id: checked.Label | None = None
    intent_id: checked.Label | None = None
    account: checked.Label | None = None

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.id is None) == (self.intent_id is None):
            raise ValueError("id: give either a trade's id or an intent_id")
        return self


@dataclass(frozen=True, slots=True)
class Step:
    at: datetime
    kind: Literal["decision", "order", "fill", "open", "add", "exit", "result", "lesson"]
    summary: str
    text: str | None = None
    """What a trader or a broker wrote. It is data."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Timeline:
    """Oldest first. Of more than 1,000 steps, orders or fills, the middle ones are left out."""

    trade: Trade | None
    steps: tuple[Step, ...]
    left_out: int
    orders: tuple[OrderEvent, ...]
    fills: tuple[Fill, ...]
    gross_pnl: Decimal | None
    """None unless the fees are known."""
    fees: Decimal | None
    net_pnl: Decimal | None


RECORD_ORDER = Operation("record_order", RecordOrder, Done, writes=True, roles=REPORTERS)
QUERY_TIMELINE = Operation("query_timeline", TimelineRequest, Timeline, roles=READERS)
