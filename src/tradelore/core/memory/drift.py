"""Whether a group's latest bets differ from all those before them.

Nothing is stored, so a flag clears as soon as the latest bets agree with the rest again.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tradelore.core.memory.episodes import Floats, Integers, Mask
from tradelore.core.memory.grouping import ratios
from tradelore.core.memory.series import Series
from tradelore.core.operations.beliefs import Drift

LEAST_BETS = 20
"""On each side of a change."""

_WINDOWS = (20, 40, 80)
_DRIFT_Z = 2.8
_ROUNDING = 1e-18


@dataclass(frozen=True, slots=True, kw_only=True)
class Shifts:
    """For each group, the window of latest bets that stands out most."""

    testable: Mask
    window: Integers
    z: Floats
    """Negative if the window is worse. Zero if the group is not testable."""
    recent_mean: Floats
    earlier_mean: Floats

    def described(self, series: Series, group: int) -> Drift:
        latest = series.bets.sizes[series.group_bets.span(group)][-self.window[group] :]
        return Drift(
            direction="worse" if self.z[group] < 0 else "better",
            recent_trades=int(latest.sum()),
            recent_mean=float(self.recent_mean[group]),
            earlier_mean=float(self.earlier_mean[group]),
        )


def drifts(series: Series) -> tuple[Shifts, Mask]:
    """The shifts, and which of them are too large for chance."""
    found = shifts(series, (np.full(len(series.trades), window) for window in _WINDOWS))
    return found, np.abs(found.z) >= _DRIFT_Z


def shifts(series: Series, windows: Iterable[Integers]) -> Shifts:
    """Each of `windows` gives every group a number of bets."""
    groups, counts = series.group_bets, series.group_bets.sizes
    results = series.bets.means(series.results)
    means = groups.means(results)
    deviations = results - groups.spread(means)
    squares = groups.sums(deviations**2)
    squares[squares <= _ROUNDING * counts * means**2] = 0
    overlap = ratios(series.variance_of_sum(deviations), squares, 1.0)
    # In units of each group's own spread, so that one running sum serves large results and small.
    spread = np.sqrt(squares / counts)
    standard = deviations * groups.spread(ratios(np.ones(len(groups)), spread))
    sums, powers = (np.concatenate([[0], each.cumsum()]) for each in (standard, standard**2))
    testable, best_z, best_gap = np.zeros(len(groups), np.bool_), *np.zeros((2, len(groups)))
    best_window = np.zeros(len(groups), np.int64)
    for wanted in windows:
        fits = (wanted >= LEAST_BETS) & (counts - wanted >= LEAST_BETS)
        window = np.where(fits, wanted, 1)
        recent, recent_square = (
            (each[groups.ends] - each[groups.ends - window]) / window for each in (sums, powers)
        )
        earlier = np.maximum(counts - window, 1)
        gap = recent * counts / earlier
        # A window's own variance counts where it is larger, as after a few rare, large results.
        variance = np.maximum(recent_square - recent**2, 1) / window + 1 / earlier
        z = np.where(fits, gap / np.sqrt(variance * overlap), 0)
        wins = fits & (np.abs(z) >= np.abs(best_z))
        best_z[wins], best_gap[wins], best_window[wins] = z[wins], (gap * spread)[wins], window[wins]
        testable |= fits
    earlier_mean = means - best_gap * best_window / counts
    return Shifts(
        testable=testable,
        window=best_window,
        z=best_z,
        recent_mean=earlier_mean + best_gap,
        earlier_mean=earlier_mean,
    )
