"""Candles of one symbol and timeframe."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple


class Candle(NamedTuple):
    time: datetime
    """The bar's open, in UTC."""
    open: float
    high: float
    low: float
    close: float
    volume: float | None


@dataclass(frozen=True, slots=True)
class Series:
    """Candles in rising order of time, no two at the same time."""

    symbol: str
    timeframe: timedelta
    candles: Sequence[Candle]
