"""The strategy's own candles. In every mode, the analysed frame ends with the newest one that has closed."""

from datetime import datetime
from functools import partial
from typing import Any

from tradelore.adapters.importers.timeframes import parse_timeframe
from tradelore.client.book import Book
from tradelore.core.domain.errors import TradeloreError
from tradelore.core.market.candles import Candle
from tradelore.core.market.regimes import Regime
from tradelore.core.operations.operation import MAX_PAGE
from tradelore.integrations.bots.courier import Courier, Errand
from tradelore.integrations.bots.regime import RegimeFollower

_COLUMNS = ("date", "open", "high", "low", "close", "volume")


def newest_time(strategy: Any, pair: str) -> datetime | None:
    frame = _frame(strategy, pair)
    return frame["date"].iat[-1] if len(frame) else None


def _closed_candles(strategy: Any, pair: str, after: datetime | None) -> list[Candle]:
    frame = _frame(strategy, pair)
    if not len(frame):
        return []
    start = max(len(frame) - MAX_PAGE, frame["date"].searchsorted(after, side="right") if after else 0)
    return list(map(Candle, *(frame[name].iloc[start:].tolist() for name in _COLUMNS)))


class RegimeReader:
    """Follows one pair."""

    def __init__(self) -> None:
        self._follower = RegimeFollower()
        self._newest: datetime | None = None

    def regime(self, strategy: Any, pair: str) -> Regime:
        for candle in _closed_candles(strategy, pair, self._newest):
            self._follower.take(candle)
            self._newest = candle.time
        return self._follower.regime


class CandleFeed:
    """Sends the whitelist's candles, by which the book follows blocked entries. No entry waits for it."""

    def __init__(self, strategy: Any, courier: Courier) -> None:
        self._strategy = strategy
        self._courier = courier
        self._seconds = int(parse_timeframe(strategy.timeframe).total_seconds())
        self._posted: dict[str, datetime] = {}
        self._stored: dict[str, datetime] = {}

    def post_new(self) -> None:
        for pair in self._strategy.dp.current_whitelist():
            newest = newest_time(self._strategy, pair)
            if newest and newest != self._posted.get(pair):
                self._posted[pair] = newest
                candles = _closed_candles(self._strategy, pair, self._stored.get(pair))
                store = partial(self._store, pair, candles)
                self._courier.post(Errand(f"the candles of {pair}", store, dropped_on=(TradeloreError,)))

    def _store(self, pair: str, candles: list[Candle], book: Book) -> None:
        if candles:
            book.record_candles(symbol=pair, seconds=self._seconds, candles=candles)
            self._stored[pair] = candles[-1].time


def _frame(strategy: Any, pair: str) -> Any:
    return strategy.dp.get_analyzed_dataframe(pair, strategy.timeframe)[0]
