"""MCP over HTTP. The SDK loads in a thread at the first request, so a server without agents never pays."""

import asyncio
from collections.abc import Awaitable
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from tradelore.adapters.tools.desk import Desk
from tradelore.adapters.tools.files import file_within
from tradelore.core.operations.operation import READERS, Caller, Operation
from tradelore.interfaces.http.gateway import Gateway, as_agent, gateway_of
from tradelore.interfaces.http.messages import read_body
from tradelore.interfaces.mcp.loading import load
from tradelore.service.access import require_role


class _Exchange(Response):
    """The SDK writes the response itself. It is given the body that we have read within our limits."""

    def __init__(self, desk: Desk, content: bytes) -> None:
        self._desk = desk
        self._unread = [{"type": "http.request", "body": content}]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        from tradelore.interfaces.mcp.server import serve_request

        async def again() -> Message:
            return self._unread.pop() if self._unread else await receive()

        await serve_request(self._desk, scope, again, send)


async def endpoint(request: Request) -> Response:
    gateway = gateway_of(request)
    caller = as_agent(await gateway.admit(request))
    require_role(caller, READERS, "/mcp")
    content = await read_body(request)
    await asyncio.shield(_loading(request))
    return _Exchange(_desk(gateway, caller), content)


def _desk(gateway: Gateway, caller: Caller) -> Desk:
    def run(operation: Operation[Any, Any], request: Any) -> Awaitable[Any]:
        return gateway.run(operation, request, caller, lambda reply: reply)

    return Desk(run, may_write=caller.role == "agent", locate=partial(file_within, gateway.research_folder))


def _loading(request: Request) -> Awaitable[None]:
    state = request.app.state
    if not hasattr(state, "mcp_loading"):
        state.mcp_loading = asyncio.ensure_future(asyncio.to_thread(load))
    loading: Awaitable[None] = state.mcp_loading
    return loading
