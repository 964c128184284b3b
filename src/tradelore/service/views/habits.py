"""The trader's habits, with what it takes to judge them."""

from dataclasses import dataclass
from math import sqrt

from tradelore.core.operations.beliefs import Behaviour, BehaviourRequest, ConfidenceBin, Interval
from tradelore.service.memory.beliefs import query_behaviour
from tradelore.service.views.view import View
from tradelore.service.work import Work

_Z = 1.96


@dataclass(frozen=True, slots=True, kw_only=True)
class Habits:
    behaviour: Behaviour
    bar: float
    """The p-value that a flag needs."""
    least_trades: int
    """A bin with fewer tells nothing."""
    win_rates: tuple[Interval, ...]
    """For each bin of confidence."""


def _habits(work: Work, request: BehaviourRequest) -> Habits:
    from tradelore.core.memory.findings import BAR
    from tradelore.core.memory.kelly import LEAST_TRADES

    found = query_behaviour(work, request)
    rates = tuple(map(_wilson, found.calibration))
    return Habits(behaviour=found, bar=BAR, least_trades=LEAST_TRADES, win_rates=rates)


def _wilson(bin: ConfidenceBin) -> Interval:
    """It takes the trades to be independent."""
    rate, share = bin.win_rate, _Z**2 / bin.trades
    centre, margin = rate + share / 2, sqrt(share * rate * (1 - rate) + share**2 / 4)
    return Interval(max(0.0, (centre - margin) / (1 + share)), min(1.0, (centre + margin) / (1 + share)))


HABITS = View("habits", BehaviourRequest, Habits, answer=_habits)
