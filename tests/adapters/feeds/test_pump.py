import threading
import time
from queue import Queue
from typing import Any

import pytest

from tests.adapters.feeds.polling import HEADER, HOUR, NOON, rows
from tradelore.adapters.feeds import files
from tradelore.adapters.feeds.feed import FeedSettings, Job
from tradelore.adapters.feeds.files import FilesSettings
from tradelore.adapters.feeds.pump import pumping
from tradelore.adapters.settings import Values
from tradelore.core.domain.errors import BrokerError, InputError
from tradelore.core.loop.messages import CONTEXT, TICKS, Prices, Reading, decode

READING = Reading("fear_greed", None, NOON, 40)


class Given(FeedSettings):
    lanes: Any

    def open(self, around):
        return self.lanes


class Stream:
    def __init__(self, failures=0):
        self.failures, self.published = failures, Queue()

    def publish(self, topic, payloads):
        if self.failures:
            self.failures -= 1
            raise BrokerError("the stream is down")
        self.published.put((topic, *payloads))


def steady():
    yield READING


def test_bars_outlast_a_failing_stream_whose_failure_and_recovery_are_told_once(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PRICE_SECONDS", 0.01)
    (tmp_path / "EURUSD-1h.csv").write_text(HEADER + rows(NOON - 5 * HOUR, 5))
    stream, told = Stream(failures=3), Queue()
    with pumping([FilesSettings(paths=["."])], Values(), tmp_path, stream, told.put):
        assert [told.get(timeout=5), told.get(timeout=5)] == [
            "The feed of EURUSD-1h.csv has failed and will be tried again: the stream is down.",
            "The feed of EURUSD-1h.csv works again.",
        ]
        time.sleep(0.05)
    ((topic, payload),) = stream.published.queue
    assert (topic, len(decode(payload, Prices).bars[0].candles), told.empty()) == (TICKS, 5, True)


def test_a_stuck_job_holds_up_neither_another_nor_the_exit_and_publishes_nothing_after_it(tmp_path):
    release, stream = threading.Event(), Stream()

    def stuck():
        release.wait(30)
        yield Prices()

    feed = Given(lanes=[[Job("stuck", 1, stuck)], [Job("steady", 600, steady)]])
    with pumping([feed], Values(), tmp_path, stream, pytest.fail):
        assert stream.published.get(timeout=5)[0] == CONTEXT
    (left,) = (each for each in threading.enumerate() if each.name.startswith("feed "))
    release.set()
    left.join(5)
    assert (left.is_alive(), stream.published.empty()) == (False, True)


def test_a_bug_in_a_job_or_in_the_report_slows_that_job_and_stops_none(tmp_path, caplog):
    tries, stream = [], Stream()

    def buggy():
        tries.append(time.monotonic())
        raise KeyError("bid")

    feed = Given(lanes=[[Job("buggy", 0.01, buggy), Job("steady", 0.01, steady)]])
    with pumping([feed], Values(), tmp_path, stream, lambda sentence: 1 / 0):
        while len(tries) < 5:
            stream.published.get(timeout=5)
    assert tries[4] - tries[3] >= 0.08
    assert caplog.messages == ["The feed of buggy has failed and will be tried again: KeyError('bid')."]


def test_two_sources_of_one_series_are_refused_before_anything_is_published(tmp_path):
    names, stream = ("BTCUSDT-1h.csv", "btc_usdt-H1.csv"), Stream()
    for name in names:
        (tmp_path / name).write_text(HEADER + rows(NOON, 2))
    feeds = [FilesSettings(paths=[name]) for name in names]
    with pytest.raises(InputError, match="one series"), pumping(feeds, Values(), tmp_path, stream, print):
        pytest.fail("the feeds started")
    assert stream.published.empty()
