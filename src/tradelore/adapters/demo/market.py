"""Made-up candles. Prices keep turning back, so breakouts lose and fading them wins."""

from datetime import datetime, timedelta
from math import exp, log
from random import Random

from tradelore.core.loop.messages import Bars, Prices
from tradelore.core.market.candles import Candle

_PRICES = {"BTC/USDT": 64_000.0, "ETH/USDT": 3100.0, "SOL/USDT": 145.0}
_PULL = 0.07
_DRIFT = 0.45
_USUAL_MOVE = 0.006


class Market:
    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self._states = {symbol: (log(price), log(price), 0.0) for symbol, price in _PRICES.items()}

    def bars(self, start: datetime, timeframe: timedelta, count: int = 1) -> Prices:
        times = [start + number * timeframe for number in range(count)]
        seconds = int(timeframe.total_seconds())
        series = (Bars(symbol, seconds, tuple(self._next(symbol, at) for at in times)) for symbol in _PRICES)
        return Prices(bars=tuple(series))

    def _next(self, symbol: str, time: datetime) -> Candle:
        gauss, (open, anchor, unrest) = self._random.gauss, self._states[symbol]
        unrest = 0.98 * unrest + gauss(0, 0.07)
        move = _USUAL_MOVE * exp(unrest)
        anchor += gauss(0, _DRIFT * move)
        close = open + _PULL * (anchor - open) + gauss(0, move)
        high, low = max(open, close) + abs(gauss(0, move / 3)), min(open, close) - abs(gauss(0, move / 3))
        self._states[symbol] = close, anchor, unrest
        open, high, low, close = (round(exp(each), 2) for each in (open, high, low, close))
        return Candle(time, open, high, low, close, None)
