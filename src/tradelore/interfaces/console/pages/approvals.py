"""The entries that wait for a person, and the answers to them."""

from functools import partial

from starlette.responses import Response

from tradelore.core.domain.errors import InputError
from tradelore.core.operations.loop import APPROVE, REJECT, AnswerRequest, Judged
from tradelore.core.operations.operation import Operation
from tradelore.interfaces.console.visit import Visit
from tradelore.service.views.decisions import APPROVALS


def _page(visit: Visit) -> Response:
    return visit.page("approvals.html", approvals=visit.call(APPROVALS))


def _answer(operation: Operation[AnswerRequest, Judged], visit: Visit) -> Response:
    if not (digest := visit.form.get("digest")):
        raise InputError("digest: the form does not say which terms were shown; reload the page")
    reason = visit.form.get("reason", "").strip()
    visit.call(operation, id=visit.request.path_params["id"], digest=digest, reason=reason)
    return visit.back("/console/approvals")


ROUTES = (
    ("GET", "/console/approvals", _page),
    ("POST", "/console/approvals/{id:path}/approve", partial(_answer, APPROVE)),
    ("POST", "/console/approvals/{id:path}/reject", partial(_answer, REJECT)),
)
