"""A strategy's data feeds: their names, their times, and the regime by the bars that have closed."""

from datetime import UTC, datetime, timedelta
from typing import Any

from tradelore.core.market.candles import Candle
from tradelore.core.market.regimes import Regime
from tradelore.integrations.bots.regime import RegimeFollower

_DAY_MILLISECONDS = 86_400_000


def time_of(days: float) -> datetime:
    """backtrader counts days in a float, in UTC. A daily bar is dated at its day's last instant."""
    milliseconds = min(round(days % 1 * _DAY_MILLISECONDS), _DAY_MILLISECONDS - 1)
    return datetime.fromordinal(int(days)).replace(tzinfo=UTC) + timedelta(milliseconds=milliseconds)


class Feed:
    def __init__(self, data: Any, number: int) -> None:
        self.data = data
        self.symbol: str = data._name or f"DATA{number}"
        self._follower = RegimeFollower()
        self._read = 0

    @property
    def regime(self) -> Regime:
        return self._follower.regime

    @property
    def price(self) -> float:
        """With cheat-on-open, the feed already shows the close of a bar that has only opened."""
        is_opening = len(self.data) > self._read and not self.data.replaying
        return float((self.data.open if is_opening else self.data.close)[0])

    def read_closed(self) -> None:
        """Called after each bar. The newest bar of a replay is still being built."""
        data = self.data
        while self._read < len(data) - bool(data.replaying):
            self._read += 1
            ago = self._read - len(data)
            prices = (line[ago] for line in (data.open, data.high, data.low, data.close))
            self._follower.take(Candle._make((time_of(data.datetime[ago]), *prices, None)))
