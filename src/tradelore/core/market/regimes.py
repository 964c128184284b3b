"""The regime at each candle's close, from that candle and earlier ones only.

Volatility is the tercile of ATR(14) over the close among the last 500 bars. Trend is the distance of
the close from EMA(100), beyond 1.5 ATR either way.
"""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import NamedTuple

from tradelore.core.domain.values import UNKNOWN, Trend, Volatility
from tradelore.core.market.candles import Candle
from tradelore.core.market.indicators import Atr, Ema

ATR_BARS = 14
EMA_BARS = 100
RANK_BARS = 500
TREND_ATRS = 1.5
WARM_UP_BARS = 100
"""With fewer closed bars than this the regime is unknown."""
LEAD_BARS = 1500
"""Earlier bars than this many move a regime's averages by less than a part in a trillion."""

_STALE_BARS = 10
_STALE_AT_LEAST = timedelta(days=5)  # Markets close for long weekends.


class Regime(NamedTuple):
    volatility: Volatility = UNKNOWN
    trend: Trend = UNKNOWN

    def under(self, volatility: Volatility, trend: Trend) -> "Regime":
        """What was stated comes first."""
        return Regime(
            self.volatility if volatility == UNKNOWN else volatility,
            self.trend if trend == UNKNOWN else trend,
        )


class RegimeTracker:
    """Takes the closed candles of one series in order."""

    def __init__(self) -> None:
        self.atr = 0.0
        """At the last candle's close."""
        self._atr, self._ema = Atr(ATR_BARS), Ema(EMA_BARS)
        self._window: deque[float] = deque()
        self._ranked: list[float] = []

    def see(self, candle: Candle) -> Regime:
        close, window, ranked = candle.close, self._window, self._ranked
        self.atr = atr = self._atr.see(candle)
        ema = self._ema.see(close)
        relative = atr / abs(close) if close else 0.0
        if len(window) == RANK_BARS:
            del ranked[bisect_left(ranked, window.popleft())]
        window.append(relative)
        insort(ranked, relative)
        if len(window) < WARM_UP_BARS:
            return Regime()
        return Regime(_tercile(relative, ranked), _trend(close - ema, atr))


def regimes(candles: Iterable[Candle]) -> Iterator[Regime]:
    """One regime for each candle."""
    return map(RegimeTracker().see, candles)


def longest_wait(timeframe: timedelta) -> timedelta:
    """For how long after its close a candle's regime still stands."""
    return max(_STALE_BARS * timeframe, _STALE_AT_LEAST)


def _tercile(value: float, ranked: list[float]) -> Volatility:
    if value < ranked[len(ranked) // 3]:
        return "low"
    return "high" if value > ranked[(2 * len(ranked) - 1) // 3] else "mid"


def _trend(distance: float, atr: float) -> Trend:
    if abs(distance) <= TREND_ATRS * atr:
        return "flat"
    return "up" if distance > 0 else "down"
