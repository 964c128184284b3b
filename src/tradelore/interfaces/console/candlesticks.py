"""The geometry of a trade on its candles. Bars are evenly spaced, so a closed market leaves no gap."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from tradelore.core.market.candles import Candle
from tradelore.interfaces.console.charts import Scale, Tick, value_axis
from tradelore.interfaces.console.rendering import price_text
from tradelore.service.views.prices import Prices
from tradelore.service.views.story import Move, Story

_BODY = 0.32
"""Half a body's width, in bars."""
_FARTHEST_LEVEL = 1.5
"""In heights of the chart. A stop beyond it would flatten the bars."""
_LABEL_ROOM = 9


class Mark(NamedTuple):
    kind: str
    x: float
    y: float | None
    """None where only the time is known."""
    label: str | None


class Level(NamedTuple):
    name: str
    price: Decimal
    y: float | None
    """None if it is off the chart."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Candlesticks:
    rising: str
    falling: str
    held: tuple[float, float] | None
    marks: tuple[Mark, ...]
    levels: tuple[Level, ...]
    unplaced: int
    """Moves at whose time there is no bar."""
    is_astray: bool
    """Whether a price lies well outside its bar, as when a file was read in the wrong time zone."""
    across: tuple[Tick, ...]
    up: tuple[Tick, ...]
    readings: tuple[tuple[float, str], ...]


def candlesticks(story: Story, prices: Prices) -> Candlesticks:
    bars, on_bar = prices.bars, _by_bar(story.moves, prices)
    dealt = [
        (bars[n], float(each.price)) for n, own in on_bar.items() for each in own if each.price is not None
    ]
    seen = [*(bar.low for bar in bars), *(bar.high for bar in bars), *(price for _, price in dealt)]
    low, high = min(seen), max(seen)
    room = _FARTHEST_LEVEL * (high - low)
    stated = (("Stop", story.trade.stop_price), ("Target", story.target_price))
    levels = {name: price for name, price in stated if price is not None}
    near = {name: float(price) for name, price in levels.items() if low - room <= price <= high + room}
    x, (y, up) = Scale(-0.5, len(bars) - 0.5), value_axis([low, high, *near.values()], 6)
    usual = sum(bar.high - bar.low for bar in bars) / len(bars)
    form = "%H:%M:%S" if prices.seconds < 60 else "%d %b %H:%M" if prices.seconds < 86_400 else "%d %b %Y"
    return Candlesticks(
        rising="".join(_stick(bar, n, x, y) for n, bar in enumerate(bars) if bar.close >= bar.open),
        falling="".join(_stick(bar, n, x, y) for n, bar in enumerate(bars) if bar.close < bar.open),
        held=(x(min(on_bar) - 0.5), x(max(on_bar) + 0.5) if story.trade.closed_at else 100)
        if on_bar
        else None,
        marks=_marks(on_bar, x, y),
        levels=tuple(Level(name, at, y(near[name]) if name in near else None) for name, at in levels.items()),
        unplaced=len(story.moves) - sum(map(len, on_bar.values())),
        is_astray=any(not bar.low - usual <= price <= bar.high + usual for bar, price in dealt),
        across=tuple(
            Tick(at, format(bars[min(len(bars) * at // 100, len(bars) - 1)].time, form))
            for at in (0, 50, 100)
        ),
        up=up,
        readings=tuple((x(n), _reading(bar, form, on_bar.get(n, ()))) for n, bar in enumerate(bars)),
    )


def _by_bar(moves: Sequence[Move], prices: Prices) -> dict[int, list[Move]]:
    times, found = [bar.time for bar in prices.bars], defaultdict(list)
    for move in sorted(moves, key=lambda each: each.at):
        place = bisect_right(times, move.at) - 1
        # The bar that is still forming is not stored, so its moves go on the one before.
        if place >= 0 and move.at < times[place] + 2 * timedelta(seconds=prices.seconds):
            found[place].append(move)
    return dict(found)


def _stick(bar: Candle, place: int, x: Scale, y: Scale) -> str:
    """The wicks stop at the body, which may be hollow."""
    top, bottom = y(max(bar.open, bar.close)), y(min(bar.open, bar.close))
    left, middle, right = x(place - _BODY), x(place), x(place + _BODY)
    wicks = f"M{middle:g} {y(bar.high):g}V{top:g}M{middle:g} {bottom:g}V{y(bar.low):g}"
    return f"{wicks}M{left:g} {top:g}H{right:g}V{bottom:g}H{left:g}Z"


def _marks(on_bar: Mapping[int, Sequence[Move]], x: Scale, y: Scale) -> tuple[Mark, ...]:
    """One of each kind for a bar. A label is left off where it would cover another."""
    marks = []
    labelled: dict[str, float] = {}
    for place, moves in on_bar.items():
        for kind, move in {each.kind: each for each in moves}.items():
            has_room = kind not in labelled or x(place) - labelled[kind] > _LABEL_ROOM
            if has_room:
                labelled[kind] = x(place)
            height = None if move.price is None else y(float(move.price))
            marks.append(Mark(kind, x(place), height, kind.capitalize() if has_room else None))
    return tuple(marks)


def _reading(bar: Candle, form: str, moves: Sequence[Move]) -> str:
    figures = " ".join(
        f"{letter} {price_text(value)}" for letter, value in zip("OHLC", bar[1:5], strict=True)
    )
    last = {each.kind: each.price for each in moves}
    dealt = (kind if price is None else f"{kind} {price_text(price)}" for kind, price in last.items())
    return " · ".join((format(bar.time, form), figures, *dealt))
