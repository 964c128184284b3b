"""Realised equity and drawdown, with and without the gate. A result counts when its trade closes.

Trades that close at one moment are one step, so their order cannot invent a drawdown.
"""

from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

import numpy as np

from tradelore.core.research.sample import Floats, Integers, Sample, weighted_sum

MAX_POINTS = 3000
_POINTS_A_BUCKET = 10


@dataclass(frozen=True, slots=True)
class Curve:
    equity: tuple[float, ...]
    drawdown: tuple[float, ...]
    """Distance below the highest equity so far: zero or negative."""


@dataclass(frozen=True, slots=True)
class Curves:
    """Each starts from zero at the first entry. A long history is thinned, but keeps its extremes."""

    times: tuple[int, ...]
    """Microseconds since the epoch."""
    gated: Curve
    ungated: Curve
    placebo: Curve


def curves_of(sample: Sample, factors: Floats) -> Curves:
    if not len(sample):
        return Curves((), *[Curve((), ())] * 3)
    times, gated = _equity(sample, factors)
    _, ungated = _equity(sample, np.ones(len(sample)))
    kept = _extremes([gated, ungated, _drawdown(gated), _drawdown(ungated)])
    times[0] = sample.entered_at[0]
    return Curves(
        tuple(times[kept].tolist()),
        *(
            Curve(tuple(equity[kept].tolist()), tuple(_drawdown(equity)[kept].tolist()))
            for equity in (gated, ungated, ungated * factors.mean())
        ),
    )


def max_drawdown(sample: Sample, factors: Floats) -> Decimal:
    """The deepest fall from a high, as a positive amount. Floats find it, and Decimals measure it."""
    times, equity = _equity(sample, factors)
    trough = int(_drawdown(equity).argmin())
    peak = int(equity[: trough + 1].argmax())
    falling = (sample.closed_at > times[peak]) & (sample.closed_at <= times[trough])
    return weighted_sum(sample.amounts[falling], factors[falling]).copy_abs()


def _equity(sample: Sample, factors: Floats) -> tuple[Integers, Floats]:
    """Equity after each closing time, behind a zero that precedes them all."""
    times, steps = np.unique(sample.closed_at, return_inverse=True)
    equity = np.bincount(steps, weights=factors * sample.pnl).cumsum()
    return np.concatenate([[-1], times]), np.concatenate([[0.0], equity])


def _drawdown(equity: Floats) -> Floats:
    return equity - np.maximum.accumulate(equity)


def _extremes(series: list[Floats]) -> list[int]:
    """The positions to keep: in each stretch, its ends and every series' high and low."""
    size = len(series[0])
    if size <= MAX_POINTS:
        return list(range(size))
    kept = set()
    for start, stop in pairwise(np.linspace(0, size, MAX_POINTS // _POINTS_A_BUCKET + 1, dtype=int).tolist()):
        kept |= {start, stop - 1}
        for values in series:
            kept |= {start + int(values[start:stop].argmin()), start + int(values[start:stop].argmax())}
    return sorted(kept)
