"""Runs the feeds' jobs and publishes what they give. No failure ends a job."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from threading import Event, Thread

from tradelore.adapters.feeds.feed import FeedSettings, Job, Lane, Surroundings
from tradelore.adapters.settings import Values
from tradelore.core.domain.errors import InputError, TradeloreError
from tradelore.core.domain.symbols import canonical_symbol
from tradelore.core.loop.messages import encode, topic_of
from tradelore.service.loop.ports import Stream

_FIRST_RETRY_SECONDS = 5
_LONGEST_RETRY_SECONDS = 30
_STOP_SECONDS = 1

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Turn:
    job: Job
    due: float = 0.0
    retry_seconds: float = 0.0
    """Zero while the job works."""


@dataclass(frozen=True, slots=True)
class _Pump:
    stream: Stream
    report: Callable[[str], None]
    stop: Event

    def run(self, lane: Lane) -> None:
        turns = [_Turn(job) for job in lane]
        while True:
            turn = min(turns, key=lambda each: each.due)
            if self.stop.wait(max(turn.due - time.monotonic(), 0)):
                return
            started, fault = time.monotonic(), self._poll(turn.job)
            if self.stop.is_set():
                return
            self._note(turn, fault)
            turn.due = time.monotonic() + turn.retry_seconds if fault else started + turn.job.seconds

    def _poll(self, job: Job) -> Exception | None:
        try:
            for message in job.poll():
                if self.stop.is_set():
                    break
                self.stream.publish(topic_of(message), [encode(message)])
        except Exception as error:  # noqa: BLE001 - a dead thread would leave open positions without prices.
            return error
        return None

    def _note(self, turn: _Turn, fault: Exception | None) -> None:
        if fault is None:
            if turn.retry_seconds:
                self._say(f"The feed of {turn.job.name} works again.")
            turn.retry_seconds = 0
        elif turn.retry_seconds:
            turn.retry_seconds = min(2 * turn.retry_seconds, _LONGEST_RETRY_SECONDS)
        else:
            turn.retry_seconds = min(turn.job.seconds, _FIRST_RETRY_SECONDS)
            cause = str(fault) if isinstance(fault, TradeloreError) else repr(fault)
            self._say(f"The feed of {turn.job.name} has failed and will be tried again: {cause}.")

    def _say(self, sentence: str) -> None:
        try:
            self.report(sentence)
        except Exception:  # noqa: BLE001 - the report may go to the very stream that has failed.
            _log.warning(sentence)


@contextmanager
def pumping(
    feeds: Sequence[FeedSettings], values: Values, folder: Path, stream: Stream, report: Callable[[str], None]
) -> Iterator[None]:
    """Every feed is opened before any starts. `report` is called from the feeds' threads."""
    around = Surroundings(values, folder)
    lanes = [lane for feed in feeds for lane in feed.open(around) if lane]
    _require_one_source_each(lanes)
    pump = _Pump(stream, report, Event())
    threads = [
        Thread(target=pump.run, args=(lane,), name=f"feed {lane[0].name}", daemon=True) for lane in lanes
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        pump.stop.set()
        # One that is stuck in a request is left behind, and publishes nothing when it returns.
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))


def _require_one_source_each(lanes: Sequence[Lane]) -> None:
    found: dict[tuple[str, timedelta], Job] = {}
    for job in (job for lane in lanes for job in lane):
        if job.series:
            earlier = found.setdefault((canonical_symbol(job.series.symbol), job.series.timeframe), job)
            if earlier is not job:
                raise InputError(
                    f"feeds: {earlier.name} and {job.name} would be one series; keep one of them"
                )
