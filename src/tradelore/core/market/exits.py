"""Where a stop or a target fills. Shadows, the paper engine and backtests all come through here.

A candle hides the order of its prices, so every doubt is settled against the trade: the stop comes first
where a bar touches both, a gap through the stop fills at the open, and a target never fills better.
"""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple, TypeVar

from tradelore.core.domain.trade import direction
from tradelore.core.domain.values import Side

_EARLY_IN_A_BAR = 0.1
_SMALLEST_AMOUNT = Decimal("1e-8")
_NEVER = Decimal("Infinity")

Price = TypeVar("Price", Decimal, float)


class Touch(NamedTuple):
    cause: Literal["stop", "target"]
    price: Decimal


class Result(NamedTuple):
    fees: Decimal | None
    pnl: Decimal
    """Net of the fees."""


def touched(
    side: Side, stop: Decimal | None, target: Decimal | None, open: float, high: float, low: float
) -> Touch | None:
    """A tick is a bar of one price."""
    way = direction(side)
    worst, best = (low, high) if way > 0 else (high, low)
    found = first_touch(
        -_NEVER if stop is None else way * stop,
        _NEVER if target is None else way * target,
        way * exact(open),
        way * exact(worst),
        way * exact(best),
    )
    return Touch(found[0], way * found[1]) if found else None


def first_touch(
    stop: Price, target: Price, open: Price, worst: Price, best: Price
) -> tuple[Literal["stop", "target"], Price] | None:
    """For a long. A short's prices are negated, and a level that is not set is infinite."""
    if open >= target:
        return "target", target
    if worst <= stop:
        return "stop", min(stop, open)
    return ("target", target) if best >= target else None


def begins_after(bar_time: datetime, timeframe: timedelta, moment: datetime) -> bool:
    """The bar in progress holds prices from before that moment, unless it had only just begun."""
    return moment - bar_time <= _EARLY_IN_A_BAR * timeframe


def result_of(
    side: Side, exposure: Decimal, entry_price: Decimal, exit_price: Decimal, fee_rate: Decimal | None
) -> Result:
    ratio = exit_price / entry_price
    fees = None if fee_rate is None else _rounded(fee_rate * exposure * (1 + ratio))
    return Result(fees, _rounded(direction(side) * (ratio - 1) * exposure) - (fees or 0))


def exact(price: float) -> Decimal:
    """As it prints."""
    return Decimal(repr(price))


def _rounded(amount: Decimal) -> Decimal:
    return amount.quantize(_SMALLEST_AMOUNT).normalize() + 0 if amount.adjusted() < 20 else amount
