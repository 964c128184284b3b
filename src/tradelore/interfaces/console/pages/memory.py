"""The memory pages: setups by regime, beliefs, behaviour and search."""

from functools import partial
from typing import get_args

from starlette.responses import Response

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.values import Provenance
from tradelore.core.operations.beliefs import QUERY_BELIEFS
from tradelore.core.operations.operation import Caller
from tradelore.core.operations.search import SEARCH, Found, Kind, SearchRequest
from tradelore.interfaces.console.pages import plans
from tradelore.interfaces.console.pages.asking import asked, neighbours
from tradelore.interfaces.console.studies import Study
from tradelore.interfaces.console.visit import Visit
from tradelore.service.service import Service
from tradelore.service.views.habits import HABITS
from tradelore.service.views.setups import ROWS, SETUPS

_BELIEFS = 20
_HITS = 30
_POOLINGS = {
    "signal,side,volatility": "Volatility",
    "signal,side,trend": "Trend",
    "signal,side,symbol": "Symbol",
    "signal,side,symbol,volatility,trend": "All three",
    "signal,side": "Nothing more",
}


def _setups(visit: Visit) -> Response:
    study = asked(visit, SETUPS, **visit.given("by", "symbol", "signal", "offset"))
    return visit.page("memory_setups.html", study=study, size=ROWS, pages=partial(neighbours, visit, ROWS))


def _beliefs(visit: Visit) -> Response:
    fields = {"by": next(iter(_POOLINGS))}
    fields |= visit.given("symbol", "signal", "side", "volatility", "trend", "by", "offset")
    study = asked(visit, QUERY_BELIEFS, **fields, limit=_BELIEFS + 1)
    pages = partial(neighbours, visit, _BELIEFS)
    return visit.page("memory_beliefs.html", study=study, size=_BELIEFS, pages=pages, poolings=_POOLINGS)


def _behaviour(visit: Visit) -> Response:
    study = asked(visit, HABITS, **visit.given("account", "signal", "symbol", "provenance"))
    return visit.page("memory_behaviour.html", study=study, provenances=get_args(Provenance))


def _search(visit: Visit) -> Response:
    """The index catches up in the worker. `again` makes the search a new study, and so catches up further."""
    study: Study[Found] | None = None
    if "query" in visit.query:
        fields = visit.given("query", "mode", "kinds", "symbol", "side", "signal", "account")
        try:
            request = SearchRequest.parse({**fields, "limit": _HITS})
        except InputError as error:
            study = Study(error=str(error), is_pending=False)
        else:
            key = (request.model_dump_json(), visit.query.get("again"))
            study = visit.worked_out(key, _found, request, visit.caller)
    return visit.page("memory_search.html", study=study, size=_HITS, kinds=get_args(Kind))


def _found(service: Service, request: SearchRequest, caller: Caller) -> Found:
    return service.call(SEARCH, request, caller)


ROUTES = (
    ("GET", "/console/memory", _setups),
    ("GET", "/console/memory/beliefs", _beliefs),
    ("GET", "/console/memory/behaviour", _behaviour),
    ("GET", "/console/memory/search", _search),
    *plans.ROUTES,
)
