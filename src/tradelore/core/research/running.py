"""Running totals through time, few enough to draw. Results that share a moment are one step."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tradelore.core.research.sample import Floats, Integers

_STRETCHES = 100


def running_totals(times: Integers, *amounts: Floats) -> tuple[Integers, list[Floats]]:
    """Each column's total after each moment, behind a zero just before the first."""
    moments, steps = np.unique(times, return_inverse=True)
    totals = [np.concatenate([[0.0], np.bincount(steps, each).cumsum()]) for each in amounts]
    return np.concatenate([moments[:1] - 1, moments]), totals


def thinned(times: Integers, *series: Floats) -> tuple[list[int], list[list[float]]]:
    """Keeps the last point of each equal stretch of time, and every series' high and low in it."""
    edges = np.unique(times.searchsorted(np.linspace(times[0], times[-1], _STRETCHES, endpoint=False)))
    kept = {0}
    for start, stop in pairwise([*edges.tolist(), len(times)]):
        kept |= {stop - 1, *(start + each for each in _extremes([values[start:stop] for values in series]))}
    rows = sorted(kept)
    return times[rows].tolist(), [values[rows].tolist() for values in series]


def _extremes(series: Sequence[Floats]) -> list[int]:
    return [int(place) for values in series for place in (values.argmin(), values.argmax())]
