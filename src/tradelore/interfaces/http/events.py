"""The log as server-sent events. It is read from the book, so other processes' writes show too."""

import asyncio
import logging
import re
import time
from collections import Counter
from collections.abc import AsyncIterator
from functools import partial

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from tradelore.core.domain.errors import BookError, InputError
from tradelore.core.domain.wire import to_wire
from tradelore.core.operations.operation import READERS
from tradelore.interfaces.http.bounds import MAX_STREAMS, MAX_STREAMS_A_TOKEN
from tradelore.interfaces.http.gateway import Gateway, bearer_token, gateway_of
from tradelore.service.access import require_role
from tradelore.service.service import Service
from tradelore.service.stream import last_sequence, notices_after

_POLL_SECONDS = 0.2
_KEEP_ALIVE_SECONDS = 15
_HEADERS = {"X-Accel-Buffering": "no"}

_log = logging.getLogger("tradelore.server")


async def events(request: Request) -> Response:
    gateway = gateway_of(request)
    caller = await gateway.admit(request)
    require_role(caller, READERS, "/events")
    last = await gateway.lanes.read(last_sequence)
    given = request.headers.get("last-event-id") or request.query_params.get("after") or str(last)
    if not re.fullmatch("[0-9]{1,18}", given) or int(given) > last:
        raise InputError(f"Last-Event-ID: must be a number from 0 to {last}, the last event of this book")
    if request.method == "HEAD":
        return Response(media_type="text/event-stream")
    return EventStream(_follow(gateway, bearer_token(request), int(given)), gateway.streams, caller.name)


class EventStream(StreamingResponse):
    """Counted for exactly as long as it is being sent."""

    def __init__(self, content: AsyncIterator[bytes], streams: Counter[str], name: str) -> None:
        super().__init__(content, headers=_HEADERS, media_type="text/event-stream")
        self._streams = streams
        self._name = name

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._streams.total() >= MAX_STREAMS or self._streams[self._name] >= MAX_STREAMS_A_TOKEN:
            limits = f"{MAX_STREAMS_A_TOKEN} for a token and {MAX_STREAMS} in all"
            raise HTTPException(429, f"too many event streams; the limits are {limits}", {"Retry-After": "5"})
        self._streams[self._name] += 1
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._streams[self._name] -= 1


async def _follow(gateway: Gateway, token: str, sequence: int) -> AsyncIterator[bytes]:
    yield b"id: %d\n\n" % sequence  # So that a client that reconnects before any event misses none.
    spoke_at = time.monotonic()
    while not gateway.is_stopping:
        try:
            page = await gateway.lanes.read(partial(_page, token, sequence))
        except BookError as error:
            _log.error("An event stream ended: %s", error)
            return
        if page is None:
            return
        text, reached = page
        if text or time.monotonic() - spoke_at > _KEEP_ALIVE_SECONDS:
            yield text or b": waiting\n\n"
            spoke_at = time.monotonic()
        if reached == sequence:
            await asyncio.sleep(_POLL_SECONDS)
        sequence = reached


def _page(token: str, sequence: int, service: Service) -> tuple[bytes, int] | None:
    """None once the token is revoked. That is asked again after reading, so that nothing later is sent."""
    if (caller := service.authenticate(token)) is None:
        return None
    notices, reached = notices_after(service, sequence, caller)
    if notices and service.authenticate(token) is None:
        return None
    text = b"".join(
        b"id: %d\nevent: %b\ndata: %b\n\n"
        % (notice.sequence, notice.type.encode(), msgspec.json.encode(to_wire(notice)))
        for notice in notices
    )
    return text, reached
