"""From a method's arguments to an operation on a local or a remote book."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Protocol

from tradelore.core.operations.operation import Operation, Q, R

Number = Decimal | str | int | float
Time = datetime | str


class Transport(Protocol):
    def call(self, operation: Operation[Q, R], request: Q) -> R: ...

    def close(self) -> None: ...


class Calls:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def _call(self, operation: Operation[Q, R], arguments: dict[str, Any]) -> R:
        request = operation.request.parse(
            {name: value for name, value in arguments.items() if name != "self"}
        )
        return self._transport.call(operation, request)


def transport_of(book: Calls) -> Transport:
    """For our own integrations. A method would make it public."""
    return book._transport
