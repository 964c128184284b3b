"""What signals came to. A signal without a result is never a win or a loss."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import fsum

from tradelore.core.domain.symbols import canonical_symbol
from tradelore.core.lattice.signals import ALL_SIGNALS, DIRECTIONS, TYPES, Direction, Signal, longest
from tradelore.core.memory.rates import wilson

HINDSIGHT = (
    "JGTML's target is a hindsight label in pips, taken from the 150 bars after a signal. "
    "It is not realised profit, and it never reaches the gate."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Tally:
    """In pips and percentages, over the signals with a result."""

    count: int
    wins: int
    profit: float
    loss: float
    net: float
    win_rate: float | None
    win_rate_interval: tuple[float, float] | None
    """Wilson's, at 95%. It takes the signals to be independent."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    instrument: str | None = None
    timeframe: str | None = None
    signal_type: str = ALL_SIGNALS
    directions: tuple[Direction, ...] = DIRECTIONS
    limit: int | None = None
    """Only so many of the latest signals with a result."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Analysis(Scope):
    """An analysis crystal."""

    count: int
    buy: Tally
    sell: Tally
    total: Tally
    without_result: int
    type_unknown: int
    """Left out, since their frames lack the lines that decide the type."""
    analyzed_at: datetime
    warning: str = HINDSIGHT


@dataclass(frozen=True, slots=True, kw_only=True)
class Influence:
    """Results by the signal on the last closed bar of a higher timeframe."""

    timeframe: str
    agrees: Tally
    disagrees: Tally
    no_signal: Tally
    not_covered: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Combination(Tally):
    instrument: str
    timeframe: str
    signal_type: str


def distinct(signals: Sequence[Signal]) -> list[Signal]:
    """Oldest first. One with no time counts as oldest, and gives way to the same signal from a frame."""
    dated = {each.likeness for each in signals if each.bar} - {None}
    kept = (each for each in signals if each.direction and (each.bar or each.likeness not in dated))
    return sorted(kept, key=lambda each: each.bar.opened_at if each.bar else -1)


def tally(signals: Iterable[Signal]) -> Tally:
    targets = [each.target for each in signals if each.target]
    won = [target for target in targets if target > 0]
    return Tally(
        count=len(targets),
        wins=len(won),
        profit=round(fsum(won), 2),
        loss=round(fsum(-target for target in targets if target < 0), 2),
        net=round(fsum(targets), 2),
        win_rate=round(100 * len(won) / len(targets), 2) if targets else None,
        win_rate_interval=_interval(len(won), len(targets)) if targets else None,
    )


def analyse(signals: Sequence[Signal], scope: Scope, now: datetime) -> Analysis:
    """`signals` are distinct, and of the scope's instrument and timeframe."""
    counted, needed = _counted(signals, scope), TYPES[scope.signal_type]
    directed = [each for each in signals if each.direction in scope.directions]
    return Analysis(
        instrument=signals[0].instrument if signals and scope.instrument else scope.instrument,
        timeframe=scope.timeframe,
        signal_type=scope.signal_type,
        directions=scope.directions,
        limit=scope.limit,
        count=len(counted),
        buy=tally(each for each in counted if each.direction == "B"),
        sell=tally(each for each in counted if each.direction == "S"),
        total=tally(counted),
        without_result=sum(each.is_a(scope.signal_type) and not each.target for each in directed),
        type_unknown=sum(
            not each.is_a(scope.signal_type) and all(each.flags.get(flag, True) for flag in needed)
            for each in directed
        ),
        analyzed_at=now,
    )


def influence(signals: Sequence[Signal], scope: Scope, higher: Sequence[Signal]) -> Influence:
    """A signal is known when its bar closes, and sees only the higher bars that have closed by then."""
    above = [(each.bar, each.direction) for each in higher if each.bar]
    closings = [bar.closed_at for bar, _ in above]
    groups: dict[str, list[Signal]] = defaultdict(list)
    for signal in _counted(signals, scope):
        group = "not_covered"
        if signal.bar and (closed := bisect_right(closings, signal.bar.closed_at)):
            bar, direction = above[closed - 1]
            if signal.bar.closed_at < bar.latest_until:
                group = "agrees" if direction == signal.direction else "disagrees"
            elif signal.bar.closed_at < bar.quiet_until:
                group = "no_signal"
        groups[group].append(signal)
    return Influence(
        timeframe=higher[0].timeframe,
        agrees=tally(groups["agrees"]),
        disagrees=tally(groups["disagrees"]),
        no_signal=tally(groups["no_signal"]),
        not_covered=len(groups["not_covered"]),
    )


def combinations(signals: Sequence[Signal], types: Iterable[str], limit: int | None) -> list[Combination]:
    """Each instrument, timeframe and type that has a result, by win rate and then net."""
    series: dict[tuple[str, int, str], list[Signal]] = defaultdict(list)
    for each in signals:
        series[canonical_symbol(each.instrument), longest(each.timeframe), each.timeframe].append(each)
    found = [
        Combination(
            instrument=counted[0].instrument,
            timeframe=counted[0].timeframe,
            signal_type=type,
            **{name: getattr(result, name) for name in Tally.__slots__},
        )
        for type in types
        for key in sorted(series)
        if (counted := _counted(series[key], Scope(signal_type=type, limit=limit)))
        for result in [tally(counted)]
    ]
    return sorted(found, key=lambda each: (-each.wins / each.count, -each.net))


def _counted(signals: Sequence[Signal], scope: Scope) -> list[Signal]:
    found = [
        each
        for each in signals
        if each.target and each.direction in scope.directions and each.is_a(scope.signal_type)
    ]
    return found[-scope.limit :] if scope.limit else found


def _interval(wins: int, count: int) -> tuple[float, float]:
    low, high = wilson(wins / count, count)
    return (round(100 * low, 2), round(100 * high, 2))
