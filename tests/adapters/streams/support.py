from contextlib import closing

from tradelore.adapters.settings import Values
from tradelore.adapters.streams.choice import StreamSettings, open_stream


def opened(kind, url=None, **settings):
    return closing(open_stream(StreamSettings.parse({"kind": kind, **settings}), Values(stream_url=url)))


def numbered(*span):
    return [b"%d" % number for number in range(*span)]


def payloads(deliveries):
    return [each.payload for each in deliveries]


def take(subscription, count):
    """A poll may return fewer than it could."""
    taken = []
    while len(taken) < count and (more := subscription.poll(count - len(taken), 2)):
        taken += more
    return taken
