"""The `[stream]` table of a run, and the stream that it names. A client is imported only when chosen."""

from typing import Literal

from tradelore.adapters.settings import Values, variable
from tradelore.adapters.streams.memory import MemoryStream
from tradelore.core.domain.errors import InputError
from tradelore.core.domain.validation import Checked, Label
from tradelore.service.loop.ports import Stream


class StreamSettings(Checked):
    kind: Literal["memory", "redis", "iggy"] = "memory"
    namespace: Label = "tradelore"
    """Runs that share a server and a namespace share their topics."""


def open_stream(settings: StreamSettings, values: Values) -> Stream:
    """It connects on first use, so a server that is down is a BrokerError of that call."""
    if settings.kind == "memory":
        return MemoryStream()
    if not values.stream_url:
        raise InputError(
            f"a stream on {settings.kind} needs the server's address; set {variable('stream_url')}"
        )
    url = values.stream_url.get_secret_value()
    try:
        if settings.kind == "redis":
            from tradelore.adapters.streams.redis import RedisStream

            return RedisStream(url, settings.namespace)
        from tradelore.adapters.streams.iggy import IggyStream

        return IggyStream(url, settings.namespace)
    except ImportError as error:
        raise InputError(
            f'a stream on {settings.kind} needs its client; in the clone, run: pip install ".[{settings.kind}]"'
        ) from error
