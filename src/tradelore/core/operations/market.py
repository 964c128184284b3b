"""Candles: those that a running bot or feed sends in, and those that are stored."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Self

from pydantic import Field, model_validator

from tradelore.core.domain import validation as checked
from tradelore.core.domain.values import Trend, Volatility
from tradelore.core.market.gaps import Gap
from tradelore.core.operations.operation import (
    MAX_PAGE,
    READERS,
    REPORTERS,
    Done,
    Limit,
    Offset,
    Operation,
    Request,
)

LATEST_GAPS = 5

Seconds = Annotated[int, Field(ge=1, le=31 * 86_400)]
Bar = tuple[
    checked.Time, checked.Number, checked.Number, checked.Number, checked.Number, checked.Number | None
]


class RecordCandles(Request):
    """Store closed bars, as open time, open, high, low, close and volume. An agent cannot replace a bar."""

    symbol: checked.Symbol
    seconds: Seconds
    candles: Annotated[list[Bar], Field(max_length=MAX_PAGE)]

    @model_validator(mode="after")
    def _bars_are_sound(self) -> Self:
        for number, (_, open, high, low, close, _) in enumerate(self.candles, 1):
            if not low <= min(open, close) <= max(open, close) <= high:
                raise ValueError(f"candles.{number}: its open or close is outside its low and high")
        return self


class CandlesRequest(Request):
    """The newest stored bars of one series that opened from `since` and before `until`, oldest first.

    For the page before, send the reply's `earlier` as `until`. Without `seconds`, the series is the one
    that closed a bar last.
    """

    symbol: checked.Symbol
    seconds: Seconds | None = None
    since: checked.Time | None = None
    until: checked.Time | None = None
    as_of: checked.Time | None = None
    limit: Limit = 100

    @model_validator(mode="after")
    def _span_runs_forwards(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("since: is later than until; swap them")
        return self


@dataclass(frozen=True, slots=True)
class StoredCandle:
    time: datetime
    """The bar's open."""
    open: float
    high: float
    low: float
    close: float
    volume: float | None
    volatility: Volatility
    """At the bar's close, as is the trend."""
    trend: Trend


@dataclass(frozen=True, slots=True, kw_only=True)
class CandlePage:
    symbol: str
    """As it is stored."""
    seconds: int | None
    """None if none was asked for and nothing is stored."""
    candles: tuple[StoredCandle, ...] = ()
    earlier: datetime | None = None
    """The `until` of the page before, if there is one."""


class SeriesRequest(Request):
    """The stored series of candles. Finding gaps takes the longest, so poll with `gaps` false."""

    symbol: checked.Symbol | None = None
    gaps: bool = True
    limit: Limit = 100
    offset: Offset = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredSeries:
    symbol: str
    seconds: int
    first: datetime
    last: datetime
    """The newest bar's open."""
    bars: int
    is_stale: bool
    """Too old to give an entry its regime."""
    gaps: int | None
    """None if they were not asked for."""
    latest_gaps: tuple[Gap, ...]
    """Newest first."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SeriesPage:
    total: int
    series: tuple[StoredSeries, ...]


QUERY_CANDLES = Operation("query_candles", CandlesRequest, CandlePage, roles=READERS)
QUERY_SERIES = Operation("query_series", SeriesRequest, SeriesPage, roles=READERS)
RECORD_CANDLES = Operation("record_candles", RecordCandles, Done, writes=True, roles=REPORTERS)
