"""A detector's finding on one closed bar, with the market around it."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from tradelore.core.domain.values import UNKNOWN, Side, Trend, Volatility

Sentiment = Literal["fear", "neutral", "greed", "unknown"]

_FEAR_UP_TO = 40
_GREED_FROM = 60


@dataclass(frozen=True, slots=True, kw_only=True)
class Signal:
    id: str
    """The same whenever this run sees this signal on this bar, so that a repeated message does nothing."""
    name: str
    symbol: str
    seconds: int
    """The timeframe."""
    side: Side
    strength: float
    """From 0 to 1."""
    at: datetime
    """The bar's close."""
    price: Decimal
    """The bar's close."""
    atr: float
    """Over 14 bars of this timeframe."""
    volatility: Volatility = UNKNOWN
    trend: Trend = UNKNOWN
    sentiment: Sentiment = UNKNOWN
    funding: float | None = None
    open_interest: float | None = None


def sentiment_of(fear_greed: float | None) -> Sentiment:
    if fear_greed is None:
        return UNKNOWN
    if fear_greed <= _FEAR_UP_TO:
        return "fear"
    return "greed" if fear_greed >= _GREED_FROM else "neutral"
