"""The trader's habits, with what it takes to judge them."""

from dataclasses import dataclass

from tradelore.core.memory.rates import wilson
from tradelore.core.operations.beliefs import Behaviour, BehaviourRequest, Interval
from tradelore.service.memory.beliefs import query_behaviour
from tradelore.service.views.view import View
from tradelore.service.work import Work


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
    rates = tuple(Interval(*wilson(each.win_rate, each.trades)) for each in found.calibration)
    return Habits(behaviour=found, bar=BAR, least_trades=LEAST_TRADES, win_rates=rates)


HABITS = View("habits", BehaviourRequest, Habits, answer=_habits)
