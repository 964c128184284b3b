"""Which mistakes a run of trades repeats."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from tradelore.core.memory.reflection import ADVICE, Mistake
from tradelore.core.memory.tallies import Closing, Purse, tallies_of
from tradelore.core.operations.reviews import Recurrence

_EXAMPLES = 3

Faulted = tuple[Closing, tuple[Mistake, ...]]


def recurrences(trades: Iterable[Faulted], before: Iterable[Faulted]) -> tuple[Recurrence, ...]:
    """The commonest first."""
    made: dict[Mistake, list[Closing]] = defaultdict(list)
    for trade, mistakes in trades:
        for mistake in mistakes:
            made[mistake].append(trade)
    earlier = Counter(mistake for _, mistakes in before for mistake in mistakes)
    order = sorted(made, key=lambda mistake: (-len(made[mistake]), -earlier[mistake], mistake))
    return tuple(_recurrence(mistake, made[mistake], earlier[mistake]) for mistake in order)


def _recurrence(mistake: Mistake, trades: list[Closing], earlier: int) -> Recurrence:
    results = tallies_of(trades)
    places = {Purse(each.simulated, each.currency): place for place, each in enumerate(results)}
    worst = sorted(trades, key=lambda trade: (places[trade.purse], trade.pnl))[:_EXAMPLES]
    return Recurrence(
        mistake=mistake,
        advice=ADVICE[mistake],
        trades=len(trades),
        trades_before=earlier,
        recurring=len(trades) + earlier > 1,
        results=results,
        examples=tuple(trade.example() for trade in worst),
    )
