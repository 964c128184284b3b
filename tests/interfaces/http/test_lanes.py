import asyncio
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from tradelore import BookError
from tradelore.interfaces.http import lanes as module


@pytest.fixture
def now(monkeypatch):
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    return now


@pytest.fixture
def lanes(now):
    with closing(module.Lanes("patient", "impatient", wait_seconds=5)) as lanes:
        yield lanes


def test_after_a_slow_verdict_the_next_ones_leave_the_event_loop_for_a_while(lanes, now):
    def slow(service):
        now.seconds += 1
        return service

    assert [asyncio.run(lanes.write_briefly(slow)) for _ in range(3)] == ["impatient", "patient", "patient"]
    now.seconds += 60
    assert asyncio.run(lanes.write_briefly(slow)) == "impatient"


@pytest.mark.parametrize("waited", [1, 6])
def test_a_verdict_waits_behind_an_earlier_write_but_not_for_ever(lanes, now, waited):
    started, released = threading.Event(), threading.Event()

    async def both():
        first = asyncio.create_task(lanes.write(lambda service: (started.set(), released.wait())))
        second = asyncio.create_task(lanes.write_briefly(str))
        await asyncio.to_thread(started.wait)
        now.seconds += waited
        released.set()
        return await asyncio.gather(first, second, return_exceptions=True)

    _, answer = asyncio.run(both())
    assert answer == "patient" if waited < 5 else isinstance(answer, BookError)
