"""The server's limits, and the meter that holds callers to a rate."""

import time
from collections.abc import Callable

MAX_BODY_BYTES = 1024 * 1024
BODY_SECONDS = 10
MAX_BATCH = 100
MAX_STREAMS = 64
MAX_STREAMS_A_TOKEN = 16
FAILURES_A_SECOND = 5
BURST_SECONDS = 10

_MAX_KEYS = 10_000


class Meter:
    """A token bucket for each key. Only the event loop's thread may use it."""

    def __init__(self, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.per_second = per_second
        self._burst = max(per_second * BURST_SECONDS, 1)
        self._clock = clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def admits(self, key: str, cost: int = 1) -> bool:
        """A batch may overdraw the bucket, or one larger than the burst could never pass."""
        now = self._clock()
        level, since = self._buckets.pop(key, (self._burst, now))
        level = min(self._burst, level + (now - since) * self.per_second)
        self._buckets[key] = (level - cost if level >= 1 else level, now)
        if len(self._buckets) > _MAX_KEYS:
            del self._buckets[next(iter(self._buckets))]
        return level >= 1
