"""What travels on the streams. A message may arrive twice, late or from another machine."""

from dataclasses import dataclass
from datetime import datetime
from math import isfinite
from typing import Annotated, Literal, TypeVar

import msgspec

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.symbols import parse_symbol
from tradelore.core.domain.values import MAX_MAGNITUDE, parse_time
from tradelore.core.market.candles import Candle

Topic = Literal["market.ticks", "market.context", "bot.events"]
TICKS: Topic = "market.ticks"
CONTEXT: Topic = "market.context"
EVENTS: Topic = "bot.events"

MAX_BARS = 2000
"""Of one series in one message."""


@dataclass(frozen=True, slots=True)
class Tick:
    symbol: str
    at: datetime
    bid: float
    ask: float

    def __post_init__(self) -> None:
        _require_place(self.symbol, self.at)
        if not 0 < self.bid <= self.ask < MAX_MAGNITUDE:
            raise ValueError(f"a tick of {self.symbol} has a bid of {self.bid} and an ask of {self.ask}")


@dataclass(frozen=True, slots=True)
class Bars:
    """Closed candles of one series, oldest first."""

    symbol: str
    seconds: Annotated[int, msgspec.Meta(ge=1, le=31 * 86_400)]
    candles: Annotated[tuple[Candle, ...], msgspec.Meta(min_length=1, max_length=MAX_BARS)]

    def __post_init__(self) -> None:
        before = None
        for time, open, high, low, close, _ in self.candles:
            _require_place(self.symbol, time)
            if not (-MAX_MAGNITUDE < low <= open <= high < MAX_MAGNITUDE and low <= close <= high):
                raise ValueError(f"the {self.symbol} candle of {time} lies outside its own low and high")
            if before and time <= before:
                raise ValueError(f"the {self.symbol} candle of {time} is out of order")
            before = time


@dataclass(frozen=True, slots=True)
class Prices:
    """One batch on `market.ticks`."""

    ticks: tuple[Tick, ...] = ()
    bars: tuple[Bars, ...] = ()


@dataclass(frozen=True, slots=True)
class Reading:
    """One figure on `market.context`."""

    name: Literal["funding", "open_interest", "fear_greed"]
    symbol: str | None
    """None for the whole market."""
    at: datetime
    """When it could first be known."""
    value: float
    """Funding is the rate for eight hours, as a share. Fear and greed runs from 0 to 100."""

    def __post_init__(self) -> None:
        _require_place(self.symbol, self.at)
        if not isfinite(self.value) or (self.name == "fear_greed" and not 0 <= self.value <= 100):
            raise ValueError(f"{self.value} is no {self.name} reading")


@dataclass(frozen=True, slots=True, kw_only=True)
class Narration:
    """One step of the loop on `bot.events`. It holds no analyst's text."""

    at: datetime
    account: str
    step: str
    sentence: str
    signal_id: str | None = None


Message = Prices | Reading | Narration
M = TypeVar("M", Prices, Reading, Narration)


def topic_of(message: Message) -> Topic:
    if isinstance(message, Prices):
        return TICKS
    return CONTEXT if isinstance(message, Reading) else EVENTS


def encode(message: Message) -> bytes:
    return msgspec.json.encode(message)


def decode(payload: bytes, kind: type[M]) -> M:
    try:
        return msgspec.json.decode(payload, type=kind)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise InputError(f"a message cannot be read: {error}") from None


def _require_place(symbol: str | None, at: datetime) -> None:
    if symbol is not None:
        parse_symbol(symbol)
    if at.utcoffset() != parse_time(at).utcoffset():
        raise ValueError(f"{at} is not in UTC")
