"""How much each execution closed, worked out from the profit that it realised.

Binance's futures history says neither what was held when it begins, nor whether the account hedges.
Each likely answer is played through, and the one that explains most of the realised profits wins.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from tradelore.adapters.importers.exchanges.executions import Execution

_ZERO = Decimal(0)
_CANDIDATES = 6
_SLACK = Decimal("1e-6")
"""Of the value traded: the exchange rounds its average entry price."""
_ROUNDING = Decimal("2e-8")


class Reading(NamedTuple):
    unexplained: int
    """How many realised profits do not follow from it."""
    closes: list[Decimal]
    is_hedged: bool = False


def settle_closes(
    executions: Sequence[Execution], *, may_hedge: bool, ends_with: Decimal | None = None
) -> Reading:
    """Sets `closes` on one contract's executions, which are in order. `ends_with` is signed."""
    best = None
    for start in _starts(executions, ends_with):
        reading = _one_way(executions, start)
        if best is None or reading.unexplained < best.unexplained:
            best = reading
        if not best.unexplained:
            break
    best = best or _one_way(executions, _ZERO)
    if may_hedge and best.unexplained and (hedged := _hedged(executions)).unexplained < best.unexplained:
        best = hedged
    for each, closes in zip(executions, best.closes, strict=True):
        each.closes = closes
        if best.is_hedged:
            each.belongs_to("long" if (each.side == "buy") != bool(closes) else "short")
    return best


@dataclass(slots=True)
class _Holding:
    size: Decimal = _ZERO
    """Negative for a short."""
    cost: Decimal | None = None
    """Of one unit. None until it is seen to open, or a realised profit gives it away."""

    def add(self, each: Execution, quantity: Decimal) -> None:
        held = abs(self.size)
        if not held:
            self.cost = _worth(each)
        elif self.cost is not None:
            self.cost = (self.cost * held + _worth(each) * quantity) / (held + quantity)
        self.size += quantity.copy_sign(each.change)

    def explains(self, each: Execution, quantity: Decimal) -> bool:
        """Whether closing so much realises what the exchange says."""
        if self.cost is None:
            return bool(each.gross_pnl)
        expected = (self.cost - _worth(each)) * quantity.copy_sign(each.change)
        return abs(expected - (each.gross_pnl or 0)) <= _SLACK * abs(self.cost) * quantity + _ROUNDING

    def reduce(self, each: Execution, quantity: Decimal) -> None:
        self.cost = (
            _worth(each) + (each.gross_pnl or 0) / quantity.copy_sign(each.change)
            if self.cost is None
            else self.cost
        )
        self.size += min(quantity, abs(self.size)).copy_sign(each.change)


def _worth(each: Execution) -> Decimal:
    """Of one unit, such that a long gains what this rises by."""
    market = each.market
    return -market.multiplier / each.price if market.contract == "inverse" else market.multiplier * each.price


def _one_way(executions: Sequence[Execution], start: Decimal) -> Reading:
    holding, unexplained, closes = _Holding(start), 0, []
    for each in executions:
        closed = min(each.quantity, abs(holding.size)) if holding.size * each.change < 0 else _ZERO
        if not (holding.explains(each, closed) if closed else not each.gross_pnl):
            # Go by the profit alone, and so never open a position on a doubt.
            unexplained += 1
            if not (closed and each.gross_pnl):
                holding = _Holding()
            holding.cost, closed = None, each.quantity if each.gross_pnl else _ZERO
        if closed:
            holding.reduce(each, closed)
        if closed < each.quantity:
            holding.add(each, each.quantity - closed)
        closes.append(closed)
    return Reading(unexplained, closes)


def _hedged(executions: Sequence[Execution]) -> Reading:
    opened_by = {"buy": _Holding(), "sell": _Holding()}
    unexplained, closes = 0, []
    for each in executions:
        other = opened_by["sell" if each.side == "buy" else "buy"]
        fits = abs(other.size) >= each.quantity and other.explains(each, each.quantity)
        if each.gross_pnl or fits:
            unexplained += bool(other.size) and not fits
            other.cost = other.cost if fits else None
            other.reduce(each, each.quantity)
        else:
            opened_by[each.side].add(each, each.quantity)
        closes.append(each.quantity if each.gross_pnl or fits else _ZERO)
    return Reading(unexplained, closes, is_hedged=True)


def _starts(executions: Sequence[Execution], ends_with: Decimal | None) -> list[Decimal]:
    """What may have been held at first, the likeliest first."""
    flat_at = [-total for total in accumulate((each.change for each in executions), initial=_ZERO)]
    bounds: dict[tuple[str, bool], list[Decimal]] = {
        (s, r): [] for s in ("buy", "sell") for r in (True, False)
    }
    for each, flat in zip(executions, flat_at, strict=False):
        bounds[each.side, bool(each.gross_pnl)].append(flat)
    for some in bounds.values():
        some.sort()

    def misfits(start: Decimal) -> tuple[int, Decimal]:
        """A buy realises something only against a short, and a sell only against a long."""
        buys = bisect_right(bounds["buy", True], start) - bisect_right(bounds["buy", False], start)
        sells = bisect_left(bounds["sell", False], start) - bisect_left(bounds["sell", True], start)
        return buys + sells, abs(start)

    stated = [] if ends_with is None else [ends_with + flat_at[-1]]
    at_flat = sorted(set(flat_at), key=misfits)[:_CANDIDATES]
    return list(dict.fromkeys((*stated, *at_flat, *_starts_of_reversals(executions, flat_at))))


def _starts_of_reversals(executions: Sequence[Execution], flat_at: Sequence[Decimal]) -> list[Decimal]:
    """An account that only ever reverses is never flat, but each profit tells the size that it held."""
    step = Decimal(1).scaleb(
        min(int(each.quantity.normalize().as_tuple().exponent) for each in executions) - 1
    )
    starts = (
        flat + step * round((second.gross_pnl or 0) / (_worth(second) - _worth(first)) / step)
        for (first, second), flat in zip(pairwise(executions), flat_at[1:], strict=False)
        if first.side != second.side and second.gross_pnl and first.price != second.price
    )
    return list(islice(starts, _CANDIDATES))
