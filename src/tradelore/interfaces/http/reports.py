"""A review or a brief as text, Markdown or a page. The server never asks a model."""

from collections.abc import Callable
from typing import Any

from starlette.responses import Response

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.values import shown
from tradelore.core.operations.operation import Caller, Operation
from tradelore.core.operations.reviews import QUERY_BRIEF, QUERY_REVIEW
from tradelore.interfaces.http.gateway import Gateway
from tradelore.interfaces.reports.brief import brief_document
from tradelore.interfaces.reports.document import Document, as_html, as_markdown, as_text
from tradelore.interfaces.reports.review import review_document

DOCUMENTS: dict[Operation[Any, Any], Callable[[Any], Document]] = {
    QUERY_REVIEW: review_document,
    QUERY_BRIEF: brief_document,
}
_FORMS = {
    "text": (as_text, "text/plain"),
    "markdown": (as_markdown, "text/markdown"),
    "html": (as_html, "text/html"),
}


async def report(
    gateway: Gateway, operation: Operation[Any, Any], fields: dict[str, Any], caller: Caller, form: str
) -> Response:
    if form not in _FORMS:
        raise InputError(f"format: {shown(form)} is not one of json, {', '.join(_FORMS)}")
    request, (render, media_type) = operation.request.parse(fields), _FORMS[form]
    text = await gateway.lanes.read(
        lambda service: render(DOCUMENTS[operation](service.call(operation, request, caller)))
    )
    return Response(text, media_type=media_type)
