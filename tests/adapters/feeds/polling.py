"""Polls feeds by hand, on a clock that the test moves."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from tradelore.adapters.feeds.choice import FEEDS
from tradelore.adapters.feeds.feed import Surroundings
from tradelore.adapters.settings import Values
from tradelore.core.loop.messages import decode, encode

HOUR = timedelta(hours=1)
NOON = datetime(2025, 6, 11, 12, tzinfo=UTC)
HEADER = "time,open,high,low,close,volume\n"


def rows(first, count, step=HOUR):
    return "".join(f"{first + number * step:%Y-%m-%dT%H:%M:%SZ},10,12,9,11,5\n" for number in range(count))


class Bench:
    def __init__(self, folder=Path()):
        self.folder, self.now, self.jobs = folder, NOON + HOUR / 2, {}

    def open(self, kind, **settings):
        around = Surroundings(Values(), self.folder, lambda: self.now)
        self.jobs = {job.name: job for lane in FEEDS[kind].parse(settings).open(around) for job in lane}

    def job(self, words):
        (job,) = (job for name, job in self.jobs.items() if words in name)
        return job

    def poll(self, words):
        """What would arrive at the other end of a stream."""
        return [decode(encode(message), type(message)) for message in self.job(words).poll()]

    def times(self, words="candles"):
        """Of the bars in each message."""
        return [[bar.time for bar in each.bars[0].candles] for each in self.poll(words)]


def hours(first, last):
    return [first + number * HOUR for number in range((last - first) // HOUR + 1)]
