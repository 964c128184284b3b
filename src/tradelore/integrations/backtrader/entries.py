"""The opening part of an order, priced by the broker's commission scheme, as the gate is asked about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from tradelore.adapters.importers.reading.numbers import rounded
from tradelore.core.domain.trade import direction
from tradelore.core.domain.values import MONEY, Side, parse_decimal
from tradelore.core.gate.verdict import Verdict
from tradelore.integrations.backtrader.feeds import Feed

REASONING = ("confidence", "rationale", "context")


def exact(number: float) -> Decimal:
    """Without a float's noise."""
    return rounded(parse_decimal(number))


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    feed: Feed
    scheme: Any
    """backtrader's commission info."""
    side: Side
    signal: str
    size: float
    price: float
    said: Mapping[str, Any]
    candle: datetime

    @property
    def words(self) -> str:
        return f"{self.feed.symbol} {self.side} ({self.signal})"

    @property
    def stake(self) -> Decimal:
        return MONEY.multiply(self._unit_stake, exact(self.size))

    @property
    def _unit_stake(self) -> Decimal:
        """The margin of one contract, or the price of one share over the leverage."""
        return exact(self.scheme.getoperationcost(1, self.price) / self.scheme.get_leverage())

    @property
    def _is_whole(self) -> bool:
        return float(self.size).is_integer()

    def terms(self) -> dict[str, Any]:
        worth, stop = self.price * self.scheme.p.mult, self.said.get("stop_price")
        is_stop = stop is not None and stop > 0 and (self.price - stop) * direction(self.side) > 0
        return {
            "symbol": self.feed.symbol,
            "side": self.side,
            "signal": self.signal,
            "stake": self.stake,
            "min_stake": self._unit_stake if self._is_whole else None,
            "leverage": exact(worth / float(self._unit_stake)) if self._unit_stake else None,
            "entry_price": exact(self.price),
            "stop_price": exact(stop) if stop and is_stop else None,
            **{name: self.said.get(name) for name in REASONING},
            **self.feed.regime._asdict(),
        }

    def granted(self, verdict: Verdict) -> float:
        """A whole size stays whole, and is rounded down."""
        if verdict.action != "resize":
            return self.size if verdict.allow else 0
        units = float(MONEY.divide(verdict.stake, self._unit_stake))
        return min(self.size, int(round(units, 9)) if self._is_whole else units)
