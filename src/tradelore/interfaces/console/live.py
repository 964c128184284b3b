"""Tells open pages that the log has grown, so that they fetch themselves again."""

import asyncio
import time
from collections.abc import AsyncIterator

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from tradelore.core.domain.errors import BookError
from tradelore.interfaces.console.login import admitted
from tradelore.interfaces.console.visit import Visit
from tradelore.interfaces.http.events import EventStream
from tradelore.interfaces.http.gateway import gateway_of
from tradelore.service.stream import last_sequence

_POLL_SECONDS = 0.5
_QUIET_SECONDS = 15
"""Time passes without events, and a login may have ended."""


async def _events(visit: Visit) -> Response:
    if visit.request.method == "HEAD":
        return Response(media_type="text/event-stream")
    return EventStream(_follow(visit.request), gateway_of(visit.request).streams, visit.caller.name)


async def _follow(request: Request) -> AsyncIterator[bytes]:
    gateway, told, told_at = gateway_of(request), None, 0.0
    while not gateway.is_stopping:
        try:
            sequence = await gateway.lanes.read_briefly(last_sequence)
            if sequence != told or time.monotonic() - told_at > _QUIET_SECONDS:
                await admitted(request)
                told, told_at = sequence, time.monotonic()
                yield b"data: %d\n\n" % sequence
        except (BookError, HTTPException):
            return
        await asyncio.sleep(_POLL_SECONDS)


ROUTES = (("GET", "/console/events", _events),)
