"""A freqtrade trade as the calls that record it. Each can be repeated without harm.

The outcome has the very fields that importing the bot's database gives, so the two never disagree.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from operator import methodcaller
from pathlib import Path
from typing import Any

from tradelore.adapters.importers.freqtrade.fields import COLUMNS, Fill, side_of, trade_fields
from tradelore.adapters.importers.freqtrade.names import trade_id
from tradelore.adapters.importers.reading.numbers import rounded
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.source import Source
from tradelore.core.domain.errors import ConflictError, ForbiddenError, InputError, TradeStateError
from tradelore.core.domain.trade import Trade, direction
from tradelore.core.domain.values import Provenance, parse_decimal
from tradelore.integrations.bots.courier import Errand

_SOURCE = Source(Path("freqtrade"), 0, "plain")
_ALREADY_SETTLED = (ConflictError, TradeStateError)
_MADE_GOOD_BY_THE_OUTCOME = (ForbiddenError, *_ALREADY_SETTLED, InputError)


@dataclass(frozen=True, slots=True)
class Account:
    name: str
    provenance: Provenance


@dataclass(frozen=True, slots=True)
class Report:
    errand: Errand
    is_in: Callable[[Trade], bool]
    """Whether the book's copy of the trade, which may have come from an import, already includes it."""


def tag_record(tag: object, strategy_name: str) -> Record:
    return Record(
        _SOURCE, "entry", {"enter_tag": tag if isinstance(tag, str) else None, "strategy": strategy_name}
    )


def record_of(trade: Any, strategy_name: str) -> Record:
    """The trade as its database row. A backtest's trade does not name its strategy."""
    values = {name: getattr(trade, name, None) for name in ("id", *COLUMNS) if name != "buy_tag"}
    named = tag_record(trade.enter_tag, trade.strategy or strategy_name)
    return Record(_SOURCE, f"trade {trade.id}", {**values, **named.values})


def progress(
    trade: Any, record: Record, fills: Sequence[Any], intents: Mapping[str, str], account: Account
) -> Iterator[Report]:
    """The opening, adds and partial exits. `intents` is keyed by the number of the entry, from "0"."""
    held = entered = cost = 0.0
    entries = 0
    for order in fills:
        amount, price = order.safe_amount_after_fee, order.safe_price
        if order.ft_order_side == trade.entry_side:
            intent_id = intents.get(str(entries))
            if entries:
                yield _add(trade, record, order, intent_id, account, entered)
            else:
                yield _opening(trade, record, order, intent_id, account)
            cost = (cost * held + price * amount) / (held + amount)
            held, entered, entries = held + amount, entered + amount, entries + 1
        elif amount < held:
            yield _reduction(trade, record, order, cost, account)
            held -= amount


def outcome(trade: Any, record: Record, intent_id: str | None, account: Account) -> Errand:
    fills = [
        Fill(order.side == "buy", parse_decimal(order.filled), parse_decimal(order.safe_price))
        for order in trade.orders
        if order.filled
    ]
    id = trade_id(record)
    fields = trade_fields(record, fills, is_open=False) | _names(id, intent_id, account)
    return Errand(f"the outcome of trade {id}", methodcaller("record_trade", **fields), _ALREADY_SETTLED)


def _opening(trade: Any, record: Record, order: Any, intent_id: str | None, account: Account) -> Report:
    size = _size(trade, order)
    first = {"amount": size["quantity"], "open_rate": order.safe_price, "stake_amount": size["stake"]}
    values = {**record.values, **first, "realized_profit": None}
    fields = trade_fields(Record(_SOURCE, record.place, values), (), is_open=True)
    del fields["status"]
    id = trade_id(record)
    call = methodcaller("open_trade", **fields, **_names(id, intent_id, account))
    return Report(Errand(f"the opening of trade {id}", call, _ALREADY_SETTLED), lambda known: True)


def _add(
    trade: Any, record: Record, order: Any, intent_id: str | None, account: Account, before: float
) -> Report:
    id = trade_id(record)
    terms = {"price": order.safe_price, "at": filled_at(order), "intent_id": intent_id, **_size(trade, order)}
    call = methodcaller("add_to_trade", id, add_id=order.order_id, account=account.name, **terms)
    halfway = before + order.safe_amount_after_fee / 2
    errand = Errand(f"add {order.order_id} of trade {id}", call, _MADE_GOOD_BY_THE_OUTCOME)
    return Report(errand, lambda known: float(known.quantity or 0) > halfway)


def _reduction(trade: Any, record: Record, order: Any, cost: float, account: Account) -> Report:
    """Funding is left to the outcome."""
    id, amount, price = trade_id(record), order.safe_amount_after_fee, order.safe_price
    fees = amount * (cost * trade.fee_open + price * trade.fee_close)
    pnl = direction(side_of(record)) * (price - cost) * amount - fees
    terms = {"quantity": _number(amount), "exit_price": price, "pnl": _number(pnl), "at": filled_at(order)}
    call = methodcaller(
        "reduce_trade", id, exit_id=order.order_id, account=account.name, keep_open=True, **terms
    )
    errand = Errand(f"exit {order.order_id} of trade {id}", call, _MADE_GOOD_BY_THE_OUTCOME)
    return Report(errand, lambda known: known.status == "partial" and known.exposure is None)


def filled_at(order: Any) -> datetime:
    moment: datetime = order.order_filled_utc or order.order_date_utc
    return moment


def _names(id: str, intent_id: str | None, account: Account) -> dict[str, Any]:
    return {"id": id, "intent_id": intent_id, "account": account.name, "provenance": account.provenance}


def _size(trade: Any, order: Any) -> dict[str, Decimal]:
    amount = order.safe_amount_after_fee
    return {"quantity": _number(amount), "stake": _number(amount * order.safe_price / trade.leverage)}


def _number(value: float) -> Decimal:
    return rounded(parse_decimal(value))
