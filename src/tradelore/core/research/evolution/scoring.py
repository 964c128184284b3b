"""What a strategy earned beyond the market's drift. Being long while prices rise is no edge."""

from dataclasses import dataclass

import numpy as np

from tradelore.core.domain.trade import direction
from tradelore.core.research.backtest.engine import backtest
from tradelore.core.research.backtest.market import Market
from tradelore.core.research.backtest.strategy import Strategy
from tradelore.core.research.evolution.records import Score
from tradelore.core.research.validation.sharpe import moments

_DIGITS = 7
"""Machines differ in a sum's last bits, which must not reorder a ranking."""


@dataclass(frozen=True, slots=True)
class Ground:
    market: Market
    fee_rate: float
    start: int = 0


def score(ground: Ground, strategy: Strategy) -> Score:
    """A drift that helps is charged for each bar in a position. One that hurts is not paid back."""
    market, start = ground.market, ground.start
    result = backtest(strategy, market, fee_rate=ground.fee_rate, start=start)
    before, moves = market.close[start:-1], np.diff(market.close[start:])
    drift = np.divide(moves, before, out=np.zeros(len(moves)), where=before > 0).mean()
    changes = np.zeros(len(market) - start + 1)
    changes[result.entry_bar - start] += 1
    changes[result.exit_bar - start + 1] -= 1
    gift = max(0.0, direction(strategy.side) * float(drift))
    measured = moments(result.returns() - gift * changes.cumsum()[:-1])
    figures = (result.net_return.sum(), measured.sharpe, measured.skew, measured.kurtosis, measured.count)
    return Score(len(result), *(float(f"{each:.{_DIGITS}g}") for each in figures))
