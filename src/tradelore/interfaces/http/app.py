"""The application: every route, behind the guard.

The routes are plain Starlette ones. Operations parse their own requests, to keep money's digits and
to word errors as the commands do, so FastAPI's parameter handling would only add to each verdict's time.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from fastapi import FastAPI
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from tradelore.adapters.webhook import ROUTE as WEBHOOK_ROUTE
from tradelore.core.domain.errors import BookError
from tradelore.core.operations.catalogue import OPERATIONS
from tradelore.core.operations.operation import READERS
from tradelore.interfaces.http import mcp, openapi, rest, webhook
from tradelore.interfaces.http.events import events
from tradelore.interfaces.http.gateway import Gateway, gateway_of
from tradelore.interfaces.http.guard import Guard
from tradelore.interfaces.http.messages import error_response, json_response
from tradelore.interfaces.http.rpc import rpc
from tradelore.service.access import require_role
from tradelore.service.stream import last_sequence


def create_app(gateway: Gateway, allowed_hosts: Iterable[str]) -> FastAPI:
    """Each route but `/health` begins with `Gateway.admit`."""
    app = FastAPI(openapi_url=None, redirect_slashes=False, exception_handlers={HTTPException: _refused})
    app.state.gateway = gateway
    app.add_middleware(Guard, allowed_hosts=allowed_hosts, metrics=gateway.metrics)
    app.add_route("/health", _health, ["GET"])
    app.add_route("/gate", rest.gate, ["POST"])
    app.add_route("/rpc", rpc, ["POST"])
    app.add_route("/mcp", mcp.endpoint, ["POST"])
    for method, path, name in rest.ROUTES:
        app.add_route(path, rest.endpoint_for(OPERATIONS[name]), [method])
    app.add_route(WEBHOOK_ROUTE, webhook.freqtrade, ["POST"])
    app.add_route("/events", events, ["GET"])
    app.add_route("/metrics", _metrics, ["GET"])
    app.add_route("/openapi.json", _openapi, ["GET"])
    return app


async def _health(request: Request) -> Response:
    return json_response({"status": "ok"})


async def _metrics(request: Request) -> Response:
    gateway = gateway_of(request)
    require_role(await gateway.admit(request), READERS, "/metrics")
    gateway.metrics.streams.set(gateway.streams.total())
    with suppress(BookError):  # The other metrics matter most when the book is failing.
        gateway.metrics.events.set(await gateway.lanes.read(last_sequence))
    return Response(generate_latest(gateway.metrics.registry), media_type=CONTENT_TYPE_LATEST)


async def _openapi(request: Request) -> Response:
    gateway = gateway_of(request)
    await gateway.admit(request)
    return json_response(await asyncio.to_thread(openapi.document))


async def _refused(request: Request, error: Exception) -> Response:
    return error_response(error)
