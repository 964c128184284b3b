"""The way from a request to a page: who is logged in, whether a form is ours, and what a failure shows."""

import asyncio
from collections.abc import Awaitable, Callable
from hashlib import sha256
from hmac import compare_digest
from inspect import iscoroutinefunction
from typing import Any
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from tradelore.client.protocol import ERRORS, kind_of
from tradelore.core.domain.errors import ForbiddenError, InputError, NotFoundError, TradeloreError
from tradelore.core.operations.operation import READERS, Caller
from tradelore.interfaces.console import live, login
from tradelore.interfaces.console.pages import (
    approvals,
    audit,
    decisions,
    graph,
    memory,
    overview,
    reports,
    trades,
    whatif,
)
from tradelore.interfaces.console.rendering import assets, render
from tradelore.interfaces.console.site import Site
from tradelore.interfaces.console.studies import explained
from tradelore.interfaces.console.visit import Visit
from tradelore.interfaces.http.gateway import gateway_of
from tradelore.interfaces.http.messages import read_body
from tradelore.service.access import require_role

Endpoint = Callable[[Request], Awaitable[Response]]

_PAGES = (overview, decisions, approvals, trades, memory, graph, whatif, reports, audit, login, live)
ROUTES = tuple(route for module in _PAGES for route in module.ROUTES)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
_MAX_FIELDS = 200


def add_console(app: Starlette, site: Site) -> None:
    """A page is a function of a Visit, run in a reader's thread. One that is `async` reads its own body."""
    for path in ("/", "/console/"):
        app.add_route(path, _home, ["GET"])
    app.add_route("/console/static/{name}", _asset, ["GET"])
    app.add_route("/console/login", _guarded(site, login.log_in), ["GET", "POST"])
    for method, path, page in ROUTES:
        app.add_route(path, _guarded(site, _visiting(page)), [method])
    app.add_route("/console/{rest:path}", _guarded(site, _visiting(_nowhere)), ["GET"])


def _guarded(site: Site, answer: Callable[[Request, Site, dict[str, str]], Awaitable[Response]]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        try:
            response = await answer(request, site, await _form(request))
        except Exception as error:  # noqa: BLE001 - Every failure gets a page.
            response = _failure(request, error)
        response.headers.update(_HEADERS)
        return response

    return endpoint


def _visiting(page: Callable[[Visit], Any]) -> Callable[[Request, Site, dict[str, str]], Awaitable[Response]]:
    async def answer(request: Request, site: Site, form: dict[str, str]) -> Response:
        gateway, (caller, csrf) = gateway_of(request), await _caller(request, form)
        require_role(caller, READERS, "the console")
        visit = Visit(request, site, gateway.lanes.service, caller, csrf, form)
        drawing = page(visit) if iscoroutinefunction(page) else gateway.lanes.read(lambda _: page(visit))
        response: Response = await drawing
        return response

    return answer


async def _caller(request: Request, form: dict[str, str]) -> tuple[Caller, str]:
    """A browser sends its cookie whoever wrote the form, so a write must also show a value from our page."""
    caller, secret = await login.admitted(request)
    if secret is None:
        return caller, ""
    csrf = sha256(f"csrf {secret}".encode()).hexdigest()
    shown = request.headers.get("x-csrf-token") or form.get("csrf", "")
    if request.method == "POST" and not compare_digest(shown.encode(errors="replace"), csrf.encode()):
        raise ForbiddenError(
            "this form did not come from the console, or is from an earlier login; reload the page"
        )
    return caller, csrf


async def _form(request: Request) -> dict[str, str]:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method != "POST" or kind != "application/x-www-form-urlencoded":
        return {}
    try:
        return dict(
            parse_qsl((await read_body(request)).decode(), max_num_fields=_MAX_FIELDS, errors="strict")
        )
    except ValueError:
        raise InputError("the form cannot be read; reload the page") from None


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    else:
        status = ERRORS[kind_of(error)].http if isinstance(error, TradeloreError) else 500
        message, headers = explained(error), None
    if status == 401:
        return login.form_page(request, None, 401, headers)
    return HTMLResponse(render("failure.html", status=status, message=message), status, headers)


def _nowhere(visit: Visit) -> Response:
    raise NotFoundError("the console has no such page")


async def _home(request: Request) -> Response:
    return RedirectResponse("/console")


async def _asset(request: Request) -> Response:
    found = (await asyncio.to_thread(assets)).get(request.path_params["name"])
    if found is None:
        raise HTTPException(404, "there is no such file")
    return Response(found[0], media_type=found[1], headers={"Cache-Control": "max-age=31536000, immutable"})
