"""How sure a win rate is."""

from math import sqrt

_Z = 1.96


def wilson(rate: float, trials: int) -> tuple[float, float]:
    """The 95% interval. It takes the trials to be independent."""
    share = _Z**2 / trials
    centre, margin = rate + share / 2, sqrt(share * rate * (1 - rate) + share**2 / 4)
    return max(0.0, (centre - margin) / (1 + share)), min(1.0, (centre + margin) / (1 + share))
