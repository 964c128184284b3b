"""What every request passes: the Host and Origin checks, the last error handler, the log and the metrics."""

import logging
import re
import time
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tradelore.core.domain.errors import BookError, ForbiddenError, TradeloreError
from tradelore.interfaces.http.messages import error_response
from tradelore.interfaces.http.metrics import Metrics

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]

_log = logging.getLogger("tradelore.server")


class Guard:
    def __init__(self, app: ASGIApp, *, allowed_hosts: Iterable[str], metrics: Metrics) -> None:
        self._app = app
        self._allowed = frozenset(allowed_hosts)
        self._metrics = metrics
        self._templates: dict[int, str] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 0

        async def watched(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                is_asset = status == 200 and scope["path"].startswith("/console/static/")
                message["headers"] = [*message.get("headers", ()), *_HEADERS[is_asset:]]
            await send(message)

        try:
            self._check(Headers(scope=scope))
            await self._app(scope, receive, watched)
        except Exception as error:  # noqa: BLE001 - Every failure gets a reply of the one shape.
            if isinstance(error, BookError):
                _log.error("The book failed: %s", error)
            elif not isinstance(error, TradeloreError):
                _log.exception("A request failed")
            if not status:
                await error_response(error)(scope, receive, watched)
        finally:
            self._report(scope, status, time.perf_counter() - started)

    def _check(self, headers: Headers) -> None:
        """A web page reaches a local server by pointing its own name at it, or by posting across sites."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not _is_own(host) and _name_in(host) not in self._allowed:
            raise ForbiddenError("the Host is not this server's; add its name to TRADELORE_ALLOWED_HOSTS")
        if origin is not None:
            site = origin.lower().partition("://")[2]
            if site != host and (_is_own(site) or _name_in(site) not in self._allowed):
                raise ForbiddenError("the Origin is another site, whose pages may not call this server")

    def _report(self, scope: Scope, status: int, seconds: float) -> None:
        """By the route's template: a path or a query as it was sent may hold a secret."""
        route = self._template(scope)
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.seconds.labels(route).observe(seconds)
        fields = {
            "method": method,
            "route": route,
            "status": status,
            "milliseconds": round(seconds * 1000, 2),
            "caller": scope.get("caller"),
            "peer": (scope.get("client") or (None,))[0],
        }
        _log.log(logging.INFO if status < 400 else logging.WARNING, "request", extra={"fields": fields})

    def _template(self, scope: Scope) -> str:
        """FastAPI names only its own kind of route. A plain one, or a mount, is known by its endpoint."""
        if template := getattr(scope.get("route"), "path_format", None):
            return str(template)
        self._templates = self._templates or {
            id(getattr(route, "endpoint", route.app)): route.path_format
            for route in scope["app"].routes
            if isinstance(route, Route | Mount)
        }
        return self._templates.get(id(scope.get("endpoint")), "unmatched")


def _name_in(authority: str) -> str:
    match = _AUTHORITY.fullmatch(authority)
    return match[1] or match[2] if match else ""


@lru_cache(maxsize=64)
def _is_own(authority: str) -> bool:
    """Nobody else can point `localhost` or a numeric address at this server."""
    name = _name_in(authority)
    try:
        ip_address(name)
    except ValueError:
        return name == "localhost"
    return True
