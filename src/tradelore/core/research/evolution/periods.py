"""Which bars a run trains on, and which it may hold out. A bar that any run has seen is never held out."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.wording import count
from tradelore.core.research.evolution.records import Search

MIN_TRAINING_BARS = 300
MIN_HELD_OUT_BARS = 150

Span = tuple[int, int]


def seen(searches: Iterable[Search]) -> list[Span]:
    """A run has seen its training bars from its start, and the others only once it has spent them."""
    return [
        (each.plan.first_at, each.plan.end_at if each.has_spent else each.plan.split_at) for each in searches
    ]


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def split(opens: Sequence[int], length: int, share: float, spans: Iterable[Span]) -> tuple[int, str | None]:
    """The number of training bars, and why the rest can confirm nothing, if so.

    Unseen bars that are too few are still kept from training, so that they add up for a later run.
    """
    total = len(opens)
    training = total - round(total * share)
    if training < MIN_TRAINING_BARS:
        raise InputError(
            f"{count(total, 'candle')} leave {training:,} to train on, and a search needs "
            f"{MIN_TRAINING_BARS}; give it a longer history"
        )
    touched = [(bisect_right(opens, start - length), bisect_left(opens, end)) for start, end in spans]
    unseen = max((after for first, after in touched if first < after), default=0)
    left = total - max(training, unseen)
    if left >= MIN_HELD_OUT_BARS:
        return total - left, None
    cause = (
        f"earlier runs on this market have trained on or held out all but the last {count(left, 'bar')}"
        if left
        else "earlier runs on this market have trained on or held out its newest bars"
    )
    if unseen <= training:
        cause = f"only {count(left, 'bar')} can be held out"
    return total - left, f"{cause}, and confirming takes {MIN_HELD_OUT_BARS} unseen ones; add newer candles"
