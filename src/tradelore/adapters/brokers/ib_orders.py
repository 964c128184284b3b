"""The steps of the orders that a gateway lists, each joined to the fills that it made."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING

from tradelore.adapters.brokers.ib_gateway import Order, Visit
from tradelore.adapters.brokers.ib_values import moment, number, symbol_of
from tradelore.adapters.importers.ibkr import names
from tradelore.adapters.importers.options import Options
from tradelore.core.domain.orders import OrderEvent, OrderStatus

if TYPE_CHECKING:
    from ib_async import Fill

_STATUSES: dict[str, OrderStatus] = {
    "ApiPending": "submitted", "PendingSubmit": "submitted", "PreSubmitted": "accepted",
    "Submitted": "accepted", "PendingCancel": "accepted", "Filled": "filled", "Cancelled": "cancelled",
    "ApiCancelled": "cancelled", "Inactive": "rejected",
}  # fmt: skip
_LONGEST_NOTE = 2000


def order_events(
    found: Visit, fills: Sequence["Fill"], now: datetime, client_id: int, options: Options
) -> Iterator[OrderEvent]:
    """IB gives no time for an open order's state, so that is dated when it is first seen."""
    made = defaultdict(list)
    for fill in fills:
        made[fill.execution.permId].append(fill)
    for id, told in found.orders.items():
        if told.contract.secType == "CASH":
            continue
        step = _step(told, now, options)
        own = [each for each in made[id] if each.contract.secType == told.contract.secType]
        progress = [_progress(step, each, found.times, options) for each in own]
        state = _state(step, told, progress, options)
        yield from sorted([*state, *progress], key=lambda each: each.at)
        if told.order.clientId == client_id:  # Order ids are a client's own, and so are their errors.
            for _, code, message in (each for each in found.errors if each[0] == told.order.orderId > 0):
                yield replace(step, status="error", code=str(code), notes=message[:_LONGEST_NOTE])


def _step(told: Order, now: datetime, options: Options) -> OrderEvent:
    contract, order, _ = told
    return OrderEvent(
        order_id=str(order.permId),
        account=names.account_name(order.account, options.account),
        status="accepted",
        at=now,
        symbol=symbol_of(contract),
        side="buy" if order.action == "BUY" else "sell",
        # Once an order is filled, its total is given as zero.
        quantity=number(order.totalQuantity) or number(order.filledQuantity),
        price=number(order.lmtPrice) or number(order.auxPrice) or None,
        intent_id=names.intent_id(order.orderRef),
        provenance="paper" if names.is_paper(order.account) else "broker",
    )


def _progress(step: OrderEvent, fill: "Fill", times: dict[str, str], options: Options) -> OrderEvent:
    """Without the order's terms, which may change afterwards and would make this step look new."""
    execution = fill.execution
    filled = number(execution.cumQty) or Decimal(0)
    remaining = step.quantity and max(step.quantity - filled, Decimal(0))
    return replace(
        step,
        status="filled" if remaining == 0 else "partly_filled",
        at=moment(times[execution.execId], options.timezone),
        quantity=None,
        price=None,
        filled=filled,
        remaining=remaining,
        average_price=number(execution.avgPrice),
        fill_id=None if fill.contract.secType == "BAG" else names.execution_id(execution.execId)[0],
    )


def _state(step: OrderEvent, told: Order, progress: list[OrderEvent], options: Options) -> list[OrderEvent]:
    state, status = told.state, _STATUSES.get(told.state.status)
    if status is None or (status == "filled" and progress):
        return []
    notes = (state.completedStatus or state.warningText)[:_LONGEST_NOTE] or None
    if status in ("submitted", "accepted"):
        return [replace(step, status=status, at=min(each.at for each in (step, *progress)), notes=notes)]
    filled = number(told.order.filledQuantity)
    ended = replace(
        step,
        status="rejected" if state.completedStatus.startswith("Rejected") else status,
        at=moment(state.completedTime, options.timezone) if state.completedTime else step.at,
        filled=filled,
        remaining=None if filled is None or step.quantity is None else step.quantity - filled,
        notes=notes,
    )
    return [ended]
