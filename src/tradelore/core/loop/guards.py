"""The guards against churn. A signal that one of them stops is never analysed or logged."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from tradelore.core.domain.values import Side
from tradelore.core.loop.settings import RunSettings
from tradelore.core.loop.signals import Signal

Guard = Literal["weak", "in_position", "min_hold", "exit", "no_shorts", "cool_down", "no_stop"]

IN_WORDS: dict[Guard, str] = {
    "weak": "it is under the minimum strength",
    "in_position": "the symbol has a position or an order already",
    "min_hold": "the position against it is within its minimum hold",
    "exit": "it closes the position against it",
    "no_shorts": "shorts are off",
    "cool_down": "the symbol is cooling down",
    "no_stop": "its price leaves no room for a stop",
}


class Stance(NamedTuple):
    """A position in the signal's symbol, or an entry that is on its way."""

    side: Side | None = None
    entered_at: datetime | None = None


def guard_on(
    signal: Signal, stances: Sequence[Stance], active_at: datetime | None, settings: RunSettings
) -> Guard | None:
    """`active_at` is when the symbol last had a signal judged or a trade closed."""
    guards = settings.guards

    def is_within(bars: int, since: datetime) -> bool:
        """To the nearest bar, since a live order trails its bar's close by moments."""
        return bars > 0 and signal.at - since < (bars - 0.5) * timedelta(seconds=signal.seconds)

    if signal.strength < guards.min_strength:
        return "weak"
    if stances:
        against = [each.entered_at for each in stances if each.entered_at and each.side != signal.side]
        # After a restart, the bar that gave the position gives its other signals again.
        if len(against) < len(stances) or signal.at <= max(against):
            return "in_position"
        return "min_hold" if is_within(guards.min_hold_bars, max(against)) else "exit"
    if signal.side == "short" and not settings.trade.shorts:
        return "no_shorts"
    return "cool_down" if active_at and is_within(guards.cool_down_bars, active_at) else None
