"""The way from a request to the book: who calls, how often, and what a failure means."""

import logging
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from secrets import token_hex
from typing import Any

from msgspec import Raw
from starlette.exceptions import HTTPException
from starlette.requests import Request

from tradelore.core.domain.errors import BookError, TradeloreError
from tradelore.core.gate.verdict import unavailable
from tradelore.core.operations.gate import GATE, GateRequest
from tradelore.core.operations.operation import Caller, Operation
from tradelore.interfaces.http.bounds import FAILURES_A_SECOND, Meter
from tradelore.interfaces.http.lanes import Lanes
from tradelore.interfaces.http.messages import FAULT, encoded
from tradelore.interfaces.http.metrics import Metrics
from tradelore.service.access import require_role
from tradelore.service.service import Service

_RETRY_AFTER = {"Retry-After": "1"}

_log = logging.getLogger("tradelore.server")


class Gateway:
    def __init__(self, lanes: Lanes, requests_per_second: float) -> None:
        self.lanes = lanes
        self.metrics = Metrics()
        self.streams: Counter[str] = Counter()
        """Open event streams, by the name of their token."""
        self.is_stopping = False
        self._admitted: dict[str, Caller] = {}
        self._requests = Meter(requests_per_second)
        self._failures = Meter(FAILURES_A_SECOND)

    async def admit(self, request: Request, token: str | None = None) -> Caller:
        """The caller behind `token`, or else behind the Authorization header, charged for one request.

        A good token passes however many bad ones came from its address, which a proxy's clients share.
        """
        token = bearer_token(request) if token is None else token
        try:
            caller = (
                await self.lanes.read_briefly(lambda service: service.authenticate(token)) if token else None
            )
        except BookError as error:
            _log.error("The book cannot be read: %s", error)
            raise BookError("the book cannot be read; the server's log says why") from None
        if caller is None:
            self._admitted.pop(token, None)
            problem = "the token is unknown or revoked" if token else "send `Authorization: Bearer TOKEN`"
            if not self._failures.admits(request.client.host if request.client else ""):
                raise HTTPException(429, f"too many failed attempts; {problem}", _RETRY_AFTER)
            raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
        self._admitted[token] = caller
        return self._counted(request, caller)

    async def admit_to_write(self, request: Request) -> Caller:
        """Spares a read for a token that was good before, since a write checks it again anyway."""
        caller = self._admitted.get(bearer_token(request))
        return self._counted(request, caller) if caller else await self.admit(request)

    def _counted(self, request: Request, caller: Caller) -> Caller:
        request.scope["caller"] = caller.name
        self.charge(caller, 1)
        return caller

    def charge(self, caller: Caller, requests: int) -> None:
        if not self._requests.admits(caller.name, requests):
            rate = f"{self._requests.per_second:g} requests a second"
            raise HTTPException(429, f"this token is over its limit of {rate}", _RETRY_AFTER)

    async def call(self, operation: Operation[Any, Any], fields: Mapping[str, Any], caller: Caller) -> Raw:
        """The reply, as JSON. When the book fails, the gate's reply is a block."""
        require_role(caller, operation.roles, operation.name)  # Before parsing, whatever was sent.
        request = operation.request.parse(fields)

        def answer(service: Service) -> Raw:
            reply = service.call(operation, request, caller)
            if operation is GATE:
                self.metrics.verdicts[reply.action].inc()
            return encoded(reply)

        try:
            if operation is GATE:
                return await self.lanes.write_briefly(answer)
            return await (self.lanes.write if operation.writes else self.lanes.read)(answer)
        except Exception as error:
            is_refusal = isinstance(error, TradeloreError) and not isinstance(error, BookError)
            if is_refusal or not isinstance(request, GateRequest):
                raise
            return self.block(request.intent_id, error)

    def block(self, intent_id: str | None, error: Exception) -> Raw:
        """The verdict that stands in when the book gives none, as JSON."""
        cause = str(error) if isinstance(error, BookError) else FAULT
        _log.error("Entry blocked: %s", cause, exc_info=None if isinstance(error, BookError) else error)
        self.metrics.verdicts["unavailable"].inc()
        return encoded(unavailable(intent_id or token_hex(16), cause, datetime.now(UTC)))


def gateway_of(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
