"""Whether two backtests, one gated and one not, can be compared at all.

A gate that is wired in wrongly can look like a good one: it may refuse everything, change the signals, or
open and close positions of its own.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from statistics import median
from typing import NamedTuple

from tradelore.core.domain.trade import Trade
from tradelore.core.domain.values import UNKNOWN, Side
from tradelore.core.domain.wording import count, money

LEAST_HOLDING = 0.5
"""Of the ungated time for the same signals."""
MOST_FEES = Decimal("1.25")
"""Of the ungated fees. Above 1, because a refusal leaves room for other entries."""


class Signal(NamedTuple):
    symbol: str
    side: Side
    at: datetime
    """When its candle closed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Leg:
    trades: Sequence[Trade]
    signals: frozenset[Signal]
    candle: timedelta
    verdicts: Mapping[str, int]
    """By action, and under `fault` the entries refused for want of a verdict."""
    fault: str | None = None

    @property
    def fees(self) -> Decimal:
        return sum((trade.fees or Decimal(0) for trade in self.trades), Decimal(0))

    @property
    def currency(self) -> str:
        return self.trades[0].currency if self.trades else UNKNOWN


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    passed: bool
    detail: str


def checks(ungated: Leg, gated: Leg) -> tuple[Check, ...]:
    return (
        _same_signals(ungated, gated),
        _trades_from_strategy(ungated, gated),
        _gate_answered(ungated, gated),
        _holding_time(ungated, gated),
        _fees(ungated, gated),
    )


def median_holding_seconds(trades: Iterable[Trade]) -> float | None:
    spans = [
        (each.closed_at - each.opened_at).total_seconds()
        for each in trades
        if each.opened_at and each.closed_at
    ]
    return median(spans) if spans else None


def _same_signals(ungated: Leg, gated: Leg) -> Check:
    odd = ungated.signals ^ gated.signals
    detail = f"Both legs were offered the same {count(len(gated.signals), 'entry signal')}."
    if odd:
        detail = (
            f"{count(len(odd), 'entry signal')} reached only one leg, first {_first(odd)}. "
            "Look for randomness or the wall clock in the strategy."
        )
    return Check("same_signals", not odd, detail)


def _trades_from_strategy(ungated: Leg, gated: Leg) -> Check:
    strays = [*_unsignalled(ungated), *_unsignalled(gated)]
    detail = "Every trade opened on one of the strategy's signals."
    if strays:
        detail = f"{count(len(strays), 'trade')} opened on no signal of the strategy, first {_first(strays)}."
    elif not ungated.trades:
        detail = "The strategy made no trade even without the gate, so there is nothing to compare."
    return Check("trades_from_strategy", bool(ungated.trades) and not strays, detail)


def _gate_answered(ungated: Leg, gated: Leg) -> Check:
    granted = gated.verdicts.get("allow", 0) + gated.verdicts.get("resize", 0)
    problem = None
    if gated.verdicts.get("fault"):
        problem = f"Entries were refused for a fault, not by a verdict: {gated.fault or 'see the log'}."
    elif granted < len(gated.trades):
        problem = f"The gated leg made {count(len(gated.trades), 'trade')}, but the gate allowed {granted:,}."
    elif ungated.trades and not gated.verdicts:
        problem = "The gate was never asked."
    return Check("gate_answered", not problem, problem or "The gate answered every time it was asked.")


def _holding_time(ungated: Leg, gated: Leg) -> Check:
    """Signal by signal, or blocking the one that holds longest would pass for churn."""
    by_signal = defaultdict(list)
    for trade in ungated.trades:
        by_signal[trade.signal, trade.side].append(trade)
    usual = {key: median_holding_seconds(trades) or 0 for key, trades in by_signal.items()}
    comparable = [trade for trade in gated.trades if usual.get((trade.signal, trade.side))]
    if not comparable:
        return Check("holding_time", True, "No holding times can be compared.")
    held = median_holding_seconds(comparable) or 0
    ratio = held / median(usual[trade.signal, trade.side] for trade in comparable)
    detail = (
        f"Gated trades were held {ratio:.0%} as long as ungated ones; under {LEAST_HOLDING:.0%} is churn."
    )
    return Check("holding_time", ratio >= LEAST_HOLDING, detail)


def _fees(ungated: Leg, gated: Leg) -> Check:
    """Fees include funding, which can be income."""
    paid, usual = (money(leg.fees, ungated.currency, signed=False) for leg in (gated, ungated))
    passed = gated.fees <= max(ungated.fees * MOST_FEES, Decimal(0))
    return Check("fees", passed, f"Fees were {paid} against {usual}; over {MOST_FEES:.0%} is churn.")


def _unsignalled(leg: Leg) -> list[Signal]:
    """A signal stands for one candle after its own."""
    signals, strays = sorted(leg.signals), []
    for trade in leg.trades:
        if trade.opened_at:
            opening = Signal(trade.symbol, trade.side, trade.opened_at)
            place = bisect_right(signals, opening)
            if not place or signals[place - 1] <= opening._replace(at=opening.at - leg.candle):
                strays.append(opening)
    return strays


def _first(signals: Iterable[Signal]) -> str:
    first = min(signals, key=lambda signal: (signal.at, signal))
    return f"{first.symbol} {first.side} at {first.at:%Y-%m-%d %H:%M}"
