import pytest

from tests.adapters.streams.support import numbered, payloads
from tradelore.adapters.streams import memory
from tradelore.core.loop.messages import EVENTS


@pytest.mark.parametrize("bound", ["KEPT_MESSAGES", "KEPT_BYTES"])
def test_a_full_topic_drops_its_oldest_and_warns_a_reader_that_missed_them(monkeypatch, caplog, bound):
    monkeypatch.setattr(memory, bound, 3)
    stream = memory.MemoryStream()
    slow = stream.subscribe(EVENTS, "slow", "a")
    stream.publish(EVENTS, numbered(10))
    assert payloads(stream.subscribe(EVENTS, "late", "a").poll(100, 0)) == numbered(7, 10)
    assert not caplog.text
    assert payloads(slow.poll(100, 0)) == numbered(7, 10)
    assert "dropped 7 messages" in caplog.text
