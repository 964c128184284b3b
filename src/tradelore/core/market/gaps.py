"""Bars that are missing from a series, apart from those for which its market closes.

No calendar is consulted. A break is the market's habit if the series has the same one a day or one to four
weeks away, so a holiday is usually a gap.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import ceil

from tradelore.core.market.candles import Candle

_HOUR = timedelta(hours=1)
_CLOCK_CHANGES = (timedelta(), -_HOUR, _HOUR)
_EARLIER = tuple(timedelta(days=-days) + change for change in _CLOCK_CHANGES for days in (1, 7, 14, 21, 28))
_EITHER_WAY = tuple(way * shift for shift in _EARLIER for way in (1, -1))
_MAY_HOLD_A_CLOCK_CHANGE = timedelta(hours=12)
# A thin market's last and first bars come a little early or late.
_RAGGED_SHARE = 0.1
_RAGGED_AT_MOST = timedelta(minutes=15)
_REMEMBERED_BREAKS = 2000


@dataclass(frozen=True, slots=True)
class Gap:
    start: datetime
    """The close of the bar before it."""
    end: datetime
    """The open of the bar after it."""
    bars: int
    """How many would fit, whether or not the market was open for all of them."""


class GapWatch:
    """Takes the closed candles of one series in order. The first break of each kind is a gap to it."""

    def __init__(self, timeframe: timedelta) -> None:
        self._timeframe = timeframe
        self._last: datetime | None = None
        self._breaks: deque[Gap] = deque(maxlen=_REMEMBERED_BREAKS)

    def see(self, candle: Candle) -> Gap | None:
        """The gap just before this candle."""
        before, self._last = self._last, candle.time
        if before is None or not (found := _break(before, candle.time, self._timeframe)):
            return None
        is_habit = _recurs(found, self._breaks, _EARLIER)
        self._breaks.append(found)
        return None if is_habit else found


def gaps_in(steps: Iterable[tuple[datetime, datetime]], timeframe: timedelta) -> list[Gap]:
    """Of a whole series, in which later weeks explain earlier ones too.

    `steps` are the open times of neighbouring bars, in order. Those one timeframe apart may be left out.
    """
    breaks = [found for before, after in steps if (found := _break(before, after, timeframe))]
    return [found for found in breaks if not _recurs(found, breaks, _EITHER_WAY)]


def _break(before: datetime, after: datetime, timeframe: timedelta) -> Gap | None:
    # Half a bar of slack covers months of unequal length, and days on which the clocks change.
    missing = ceil((after - before) / timeframe - 1.5)
    return Gap(before + timeframe, after, missing) if missing > 0 else None


def _recurs(gap: Gap, breaks: Sequence[Gap], shifts: Iterable[timedelta]) -> bool:
    length = gap.end - gap.start
    slack = min(length * _RAGGED_SHARE, _RAGGED_AT_MOST)
    stretches = _CLOCK_CHANGES if length >= _MAY_HOLD_A_CLOCK_CHANGE else _CLOCK_CHANGES[:1]
    middle = gap.start + length / 2
    for shift in shifts:
        # Breaks do not overlap, so only the one around the middle can be alike.
        if not (index := bisect_right(breaks, shift, key=lambda each: each.start - middle)):
            continue
        other = breaks[index - 1]
        if abs(other.start - gap.start - shift) <= slack and any(
            abs(other.end - gap.end - shift - stretch) <= slack for stretch in stretches
        ):
            return True
    return False
