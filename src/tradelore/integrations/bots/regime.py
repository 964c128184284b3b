"""The regime of one market, kept up as its candles close."""

from collections import deque
from math import isfinite

from tradelore.core.market.candles import Candle
from tradelore.core.market.regimes import Regime, regimes


class RegimeFollower:
    """Reads each candle once. Starting over for every entry would slow a backtest."""

    def __init__(self) -> None:
        self._unread: deque[Candle] = deque()
        self._regimes = regimes(iter(self._unread.popleft, None))
        self.regime = Regime()

    def take(self, candle: Candle) -> None:
        if isfinite(candle.high + candle.low + candle.close):
            self._unread.append(candle)
            self.regime = next(self._regimes)
