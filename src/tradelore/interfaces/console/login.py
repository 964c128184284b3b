"""Logging in, by the server's link or with a token, and out."""

from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from tradelore.core.operations.operation import READERS, Caller
from tradelore.interfaces.console.rendering import render
from tradelore.interfaces.console.site import Site
from tradelore.interfaces.console.visit import Visit, is_local
from tradelore.interfaces.http.gateway import gateway_of
from tradelore.service import logins
from tradelore.service.access import require_role

_BY_LINK = Caller("console")


async def admitted(request: Request) -> tuple[Caller, str | None]:
    """The caller, and the secret of its cookie unless it sent a token."""
    gateway, secret = gateway_of(request), request.cookies.get(_cookie(request))
    if "authorization" in request.headers or not secret:
        return await gateway.admit(request), None
    caller = await gateway.lanes.read_briefly(lambda service: logins.caller_logged_in(service, secret))
    if caller is None:
        raise HTTPException(401, "the login has ended")
    return gateway.counted(request, caller), secret


async def log_in(request: Request, site: Site, form: dict[str, str]) -> Response:
    gateway, code = gateway_of(request), request.query_params.get("code")
    if request.method == "POST":
        try:
            caller = await gateway.admit(request, form.get("token", "").strip())
        except HTTPException as error:
            return form_page(
                request, "That token is unknown or revoked.", error.status_code, error.headers, form
            )
        require_role(caller, READERS, "the console")
    elif code is None or request.method == "HEAD":
        return form_page(request, None, 200, None)
    elif site.redeem(code):
        caller = _BY_LINK
    else:
        try:
            await admitted(request)
        except HTTPException:
            return form_page(request, "That link has been used, or is over an hour old.", 401, None)
        return RedirectResponse("/console", 303)
    secret = await gateway.lanes.write(lambda service: logins.log_in(service, caller))
    response = RedirectResponse(form["next"] if is_local(form.get("next", "")) else "/console", 303)
    is_secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(
        _cookie(request), secret, logins.LOGIN_SECONDS, path="/console", httponly=True, secure=is_secure
    )
    return response


def form_page(
    request: Request,
    problem: str | None,
    status: int,
    headers: Mapping[str, str] | None,
    form: Mapping[str, str] | None = None,
) -> Response:
    """It leads back to the page that was asked for."""
    asked = f"{request.scope['raw_path'].decode('latin-1')}?{request.scope['query_string'].decode('latin-1')}"
    is_page = request.method == "GET" and not asked.startswith("/console/login")
    target = (form or {}).get("next") or (asked.rstrip("?") if is_page else "/console")
    return HTMLResponse(render("login.html", problem=problem, target=target), status, headers)


def _log_out(visit: Visit) -> Response:
    name, response = _cookie(visit.request), RedirectResponse("/console/login", 303)
    if secret := visit.request.cookies.get(name):
        logins.log_out(visit.service, secret)
    response.delete_cookie(name, path="/console")
    return response


def _cookie(request: Request) -> str:
    """Cookies ignore ports, so two servers on one machine would log each other's users out."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"tradelore_{port}" if port.isdecimal() else "tradelore"


ROUTES = (("POST", "/console/logout", _log_out),)
