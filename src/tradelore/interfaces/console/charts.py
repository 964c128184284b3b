"""The geometry of charts that `charts.html` draws as SVG. Positions are in percent, from the top left.

Drawing on the server keeps the pages light, and needs none of the inline styles that the content security
policy forbids.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import ceil, floor, log10
from typing import NamedTuple

_PADDING = 0.06
_TIME_TICKS = 4


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True, slots=True)
class Scale:
    """From `start`, at 0%, to `end`, at 100%."""

    start: float
    end: float

    def __call__(self, value: float) -> float:
        return (
            round(100 * (value - self.start) / (self.end - self.start), 2) if self.end != self.start else 50
        )


class Line(NamedTuple):
    name: str
    style: str
    """A class of the style sheet: `gated`, `ungated`, `placebo` or `loss`. Each differs without colour."""
    values: Sequence[float]


class Drawn(NamedTuple):
    name: str
    style: str
    path: str
    area: str


@dataclass(frozen=True, slots=True)
class Chart:
    lines: tuple[Drawn, ...]
    across: tuple[Tick, ...]
    up: tuple[Tick, ...]
    zero: float | None
    readings: tuple[tuple[float, str], ...]
    """What to say when the pointer, or an arrow key, is at each position."""


def line_chart(
    times: Sequence[datetime], lines: Sequence[Line], words: Callable[[float], str], *, ticks: int = 4
) -> Chart:
    """Each line has a value for each time. Give it a few hundred at most. Zero is always in view."""
    x, across = time_axis(times[0], times[-1])
    y, up = value_axis([0.0, *(value for line in lines for value in line.values)], ticks)
    places = [x(time.timestamp()) for time in times]
    drawn = []
    for line in lines:
        path = "M" + "L".join(f"{at:g} {y(value):g}" for at, value in zip(places, line.values, strict=True))
        drawn.append(Drawn(line.name, line.style, path, f"{path}V{y(0):g}H{places[0]:g}Z"))
    readings = tuple(
        (
            at,
            " · ".join(
                [f"{time:%Y-%m-%d %H:%M}", *(f"{line.name} {words(line.values[n])}" for line in lines)]
            ),
        )
        for n, (at, time) in enumerate(zip(places, times, strict=True))
    )
    return Chart(tuple(drawn), across, up, y(0), readings)


def value_axis(values: Iterable[float], ticks: int = 4) -> tuple[Scale, tuple[Tick, ...]]:
    """Upwards, with round ticks."""
    ordered = sorted(values)
    low, high = ordered[0], ordered[-1]
    span = high - low or abs(high) or 1.0
    low, high = low - _PADDING * span, high + _PADDING * span
    power = 10.0 ** floor(log10((high - low) / ticks))
    step = next(power * each for each in (1, 2, 5, 10) if (high - low) / (power * each) <= ticks + 1)
    scale, places = Scale(high, low), max(0, -floor(log10(step) + 1e-9))
    marks = (step * each for each in range(ceil(low / step), floor(high / step) + 1))
    return scale, tuple(Tick(scale(mark), _short(mark, step, places)) for mark in marks)


def time_axis(first: datetime, last: datetime) -> tuple[Scale, tuple[Tick, ...]]:
    span = last - first
    form = next(
        form
        for least, form in (
            (timedelta(days=150), "%b %Y"),
            (timedelta(days=4), "%d %b"),
            (timedelta(hours=12), "%d %b %H:%M"),
            (timedelta(minutes=10), "%H:%M"),
            (timedelta(0), "%H:%M:%S"),
        )
        if span >= least
    )
    shares = [each / (_TIME_TICKS - 1) for each in range(_TIME_TICKS)] if span else [0.5]
    ticks = (
        Tick(round(100 * share, 2), format((first + share * span).astimezone(UTC), form)) for share in shares
    )
    return Scale(first.timestamp(), last.timestamp()), tuple(ticks)


def _short(value: float, step: float, places: int) -> str:
    for unit, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value and step >= unit:
            return f"{value / unit:,.0f}{letter}"
    return f"{value:z,.{places}f}"
