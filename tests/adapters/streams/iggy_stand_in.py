"""Our reading of an Iggy server, behind the real client's signatures and value classes.

It shows that the adapter's calls fit the client and that reading, and nothing about a real server.
"""

import asyncio
from inspect import signature
from itertools import count
from types import SimpleNamespace

from apache_iggy import Consumer, IggyClient, PollingStrategy, ReceiveMessage, SendMessage


def sent(payload):
    """The real class does not give its payload back."""
    SendMessage(payload)
    return payload


def _received(**values):
    assert all(callable(getattr(ReceiveMessage, name)) for name in values)
    return SimpleNamespace(**{name: lambda value=value: value for name, value in values.items()})


class IggyStandIn:
    def __init__(self, monkeypatch):
        self._clock = count()
        self.wipe()
        monkeypatch.setattr("tradelore.adapters.streams.iggy.IggyClient", self)
        monkeypatch.setattr("tradelore.adapters.streams.iggy.SendMessage", sent)

    def wipe(self):
        self.streams, self.offsets = {}, {}

    def from_connection_string(self, url):
        IggyClient.from_connection_string(url)
        return self

    def __getattr__(self, name):
        real = signature(getattr(IggyClient, name))

        async def call(*arguments, **options):
            stated = real.bind(self, *arguments, **options).arguments
            await asyncio.sleep(0)
            try:
                return getattr(IggyStandIn, f"_{name}")(**stated)
            except KeyError as error:
                raise RuntimeError(f"{error} was not found") from None

        return call

    def _connect(self):
        pass

    _ping = _connect

    def _get_stream(self, stream_id):
        return self.streams.get(stream_id)

    def _create_stream(self, name):
        self.streams[name] = {}

    def _get_topic(self, stream_id, topic_id):
        return self.streams[stream_id].get(topic_id)

    def _create_topic(self, stream, name, partitions_count, message_expiry):
        self.streams[stream][name] = [[] for _ in range(partitions_count)]

    def _send_messages(self, stream, topic, partitioning, messages):
        log = self.streams[stream][topic][partitioning]
        for payload in messages:
            log.append(_received(offset=len(log), timestamp=next(self._clock), payload=payload))

    def _poll_messages(self, stream, topic, consumer, polling_strategy, count, auto_commit, partition_id):
        assert isinstance(consumer, Consumer.Single)
        key = (stream, topic, consumer.id)
        is_next = isinstance(polling_strategy, PollingStrategy.Next)
        start = self.offsets.get(key, -1) + 1 if is_next else polling_strategy.value
        found = self.streams[stream][topic][partition_id][start : start + count]
        if auto_commit and found:
            self.offsets[key] = found[-1].offset()
        return found
