"""What the server and its client agree on: how an error is named, and how a request is written."""

from typing import Any, NamedTuple

from tradelore.core.domain import errors
from tradelore.core.domain.wire import to_wire
from tradelore.core.operations.operation import Request


class Codes(NamedTuple):
    http: int
    rpc: int


ERRORS: dict[type[errors.TradeloreError], Codes] = {
    errors.InputError: Codes(400, -32602),
    errors.ForbiddenError: Codes(403, -32003),
    errors.NotFoundError: Codes(404, -32004),
    errors.ConflictError: Codes(409, -32009),
    errors.TradeStateError: Codes(409, -32010),
    errors.BookError: Codes(503, -32000),
}


def kind_of(error: Exception) -> type[errors.TradeloreError]:
    """The error that the other side raises. A fault of the server's own is a BookError."""
    return next((kind for kind in ERRORS if isinstance(error, kind)), errors.BookError)


def kind_named(name: object) -> type[errors.TradeloreError]:
    return next((kind for kind in ERRORS if kind.__name__ == name), errors.BookError)


def params_of(request: Request) -> dict[str, Any]:
    """Only the fields that were given: a default that is spelled out could contradict a bound token."""
    return {name: to_wire(value) for name, value in request if name in request.model_fields_set}
