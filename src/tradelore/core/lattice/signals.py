"""A fractal divergent bar, and the types that it counts under."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

from tradelore.core.domain.symbols import canonical_symbol, parse_symbol
from tradelore.core.domain.values import DAY, from_microseconds, shown

Direction = Literal["B", "S"]
DIRECTIONS: tuple[Direction, ...] = ("B", "S")

PRICES = ("Open", "High", "Low", "Close", "jaw", "teeth", "lips", "bjaw", "bteeth", "blips")
FLAGS = ("mouth_is_open", "not_in_lips_teeth", "sig_is_in_bteeth", "sig_is_in_blips")
NUMBERS = ("fdbb", "fdbs", "fdb", "target", *PRICES, *FLAGS)
"""The columns of a frame that are read, apart from its time."""

ALL_SIGNALS = "all_signals"
TYPES: dict[str, tuple[str, ...]] = {
    ALL_SIGNALS: (),
    "mouth_is_open": ("mouth_is_open",),
    "not_in_lips_teeth": ("not_in_lips_teeth",),
    "sig_is_in_bteeth": ("sig_is_in_bteeth",),
    "mouth_is_open_and_in_bteeth": ("mouth_is_open", "sig_is_in_bteeth"),
    "mouth_is_open_and_in_blips": ("mouth_is_open", "sig_is_in_blips"),
}
"""Each with the flags that it needs."""

MAX_INSTRUMENT_CHARACTERS = 40

_UNITS = {"m": DAY // 1440, "H": DAY // 24, "D": DAY, "W": 7 * DAY, "M": 31 * DAY}
_TIMEFRAME = re.compile(r"[mHDWhdw][1-9][0-9]?|M1")


@dataclass(frozen=True, slots=True)
class Bar:
    """A signal's place in its frame. Times are microseconds since the epoch."""

    opened_at: int
    closed_at: int
    latest_until: int
    """It is the last closed bar until then."""
    quiet_until: int
    """The frame shows that no other signal closed before then."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Signal:
    instrument: str
    timeframe: str
    id: str
    """The bar's time as `stamp` gives it or, where that is unknown, a digest of its numbers."""
    direction: Direction | None
    """None once a later frame has withdrawn it."""
    target: float | None
    """JGTML's hindsight label in pips. Above zero is a win, for a sell too."""
    flags: dict[str, bool]
    """Those that are known."""
    prices: dict[str, float]
    bar: Bar | None

    @property
    def key(self) -> tuple[str, str, str]:
        return canonical_symbol(self.instrument), self.timeframe, self.id

    @property
    def likeness(self) -> tuple[object, ...] | None:
        """What shows that a signal with no time is one that a frame has given too."""
        seen = (self.prices.get("High"), self.prices.get("Low"), self.target)
        return None if None in seen else (*self.key[:2], self.direction, *seen)

    def is_a(self, type: str) -> bool:
        return self.direction is not None and all(self.flags.get(flag) for flag in TYPES[type])

    def completed_by(self, other: Self) -> Self:
        """The same bar, with what only the other telling knows."""
        if other.direction != self.direction:
            return self
        bars = [bar for bar in (self.bar, other.bar) if bar]
        return replace(
            self,
            target=self.target or other.target,
            flags=other.flags | self.flags,
            prices=other.prices | self.prices,
            bar=max(bars, key=lambda bar: bar.quiet_until, default=None),
        )


@dataclass(frozen=True, slots=True)
class Frame:
    instrument: str
    timeframe: str
    signals: list[Signal]
    quiet: frozenset[int]
    """When each closed bar without a signal opened."""

    @property
    def series(self) -> tuple[str, str]:
        return canonical_symbol(self.instrument), self.timeframe


def direction_of(numbers: Mapping[str, float]) -> Direction | None:
    """`fdbb` and `fdbs` hold 1 in some frames and a price in others."""
    buys, sells = (
        numbers.get(name) or numbers.get("fdb") == sign for name, sign in (("fdbb", 1), ("fdbs", -1))
    )
    if buys and sells:
        raise ValueError("is marked as both a buy and a sell; generate the frame again")
    return "B" if buys else "S" if sells else None


def signal_from(
    instrument: str,
    timeframe: str,
    id: str,
    direction: Direction,
    numbers: Mapping[str, float],
    bar: Bar | None,
) -> Signal:
    """A target of zero is JGTML's way to say that there is none yet."""
    prices = {name: _tidy(numbers[name]) for name in PRICES if numbers.get(name)}
    stated = {name: numbers[name] > 0 for name in FLAGS if name in numbers}
    return Signal(
        instrument=instrument,
        timeframe=timeframe,
        id=id,
        direction=direction,
        target=_tidy(numbers.get("target", 0)) or None,
        flags=_derived_flags(direction, prices) | stated,
        prices=prices,
        bar=bar,
    )


def stamp(microseconds: int) -> str:
    return from_microseconds(microseconds).strftime("%Y%m%d_%H%M%S")


def parse_instrument(value: object) -> str:
    instrument = parse_symbol(value)
    if len(instrument) > MAX_INSTRUMENT_CHARACTERS:
        raise ValueError(f"is {len(instrument)} characters long; the limit is {MAX_INSTRUMENT_CHARACTERS}")
    return instrument


def parse_timeframe(value: object) -> str:
    if not isinstance(value, str) or not _TIMEFRAME.fullmatch(value):
        raise ValueError(
            f"{shown(value)} is not a timeframe like m15, H4, D1 or W1; case matters, as m1 is a minute and "
            "M1 a month"
        )
    return value if value[0] == "m" else value.upper()


def longest(timeframe: str) -> int:
    """A bar's length in microseconds."""
    return _UNITS[timeframe[0]] * int(timeframe[1:])


def shortest(timeframe: str) -> int:
    return 28 * DAY if timeframe == "M1" else longest(timeframe)


def _derived_flags(direction: Direction, prices: Mapping[str, float]) -> dict[str, bool]:
    """Worked out for a sell, which stands above the Alligator. A buy is the same upside down."""
    sign, end = (1, "Low") if direction == "S" else (-1, "High")
    at = {name: sign * price for name, price in prices.items()}
    if not at.keys() >= {end, "teeth", "lips"}:
        return {}
    is_clear = at[end] > max(at["lips"], at["teeth"])
    flags = {"not_in_lips_teeth": is_clear}
    if "jaw" in at:
        flags["mouth_is_open"] = is_clear and at["jaw"] < at["teeth"] < at["lips"]
    if "bteeth" in at:
        flags["sig_is_in_bteeth"] = is_clear and at[end] > at["bteeth"]
    if "blips" in at:
        flags["sig_is_in_blips"] = is_clear and at[end] < at["blips"]
    return flags


def _tidy(number: float) -> float:
    """Without the noise of JGTML's arithmetic: -22.999999999999996 is -23."""
    return float(f"{number:.12g}")
