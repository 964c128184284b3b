"""The decisions page."""

from starlette.responses import Response

from tradelore.interfaces.console.visit import Visit


def _page(visit: Visit) -> Response:
    return visit.page("base.html")


ROUTES = (("GET", "/console/decisions", _page),)
