"""The way from a request to the book: who calls, how often, and what a failure means."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any, TypeVar

from msgspec import Raw
from starlette.exceptions import HTTPException
from starlette.requests import Request

from tradelore.client.rpc import AS_AGENT
from tradelore.core.domain.errors import BookError, TradeloreError
from tradelore.core.domain.values import DEFAULT_ACCOUNT
from tradelore.core.gate.verdict import Verdict, unavailable
from tradelore.core.operations.evolution import EVOLVE
from tradelore.core.operations.gate import GATE, GateRequest
from tradelore.core.operations.operation import Caller, Operation, Q
from tradelore.interfaces.http.bounds import FAILURES_A_SECOND, Meter
from tradelore.interfaces.http.lanes import Lanes
from tradelore.interfaces.http.messages import FAULT, encoded
from tradelore.interfaces.http.metrics import Metrics
from tradelore.service.access import require_role
from tradelore.service.service import Service

_RETRY_AFTER = {"Retry-After": "1"}

T = TypeVar("T")

_log = logging.getLogger("tradelore.server")


class Gateway:
    def __init__(self, lanes: Lanes, requests_per_second: float, research_folder: Path | None = None) -> None:
        self.lanes = lanes
        self.research_folder = research_folder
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
        return self.counted(request, as_agent(caller) if AS_AGENT in request.headers else caller)

    async def admit_to_write(self, request: Request) -> Caller:
        """Spares a read for a token that was good before, since a write checks it again anyway."""
        caller = self._admitted.get(bearer_token(request))
        return self.counted(request, caller) if caller else await self.admit(request)

    def counted(self, request: Request, caller: Caller) -> Caller:
        request.scope["caller"] = caller.name
        self.charge(caller, 1)
        return caller

    def charge(self, caller: Caller, requests: int) -> None:
        if not self._requests.admits(caller.name, requests):
            rate = f"{self._requests.per_second:g} requests a second"
            raise HTTPException(429, f"this token is over its limit of {rate}", _RETRY_AFTER)

    async def call(self, operation: Operation[Any, Any], fields: Mapping[str, Any], caller: Caller) -> Raw:
        """The reply, as JSON."""
        require_role(caller, operation.roles, operation.name)  # Before parsing, whatever was sent.
        return await self.run(operation, operation.request.parse(fields), caller, encoded)

    async def run(
        self, operation: Operation[Q, Any], request: Q, caller: Caller, shape: Callable[[Any], T]
    ) -> T:
        """The reply, shaped in the operation's own lane. When the book fails, the gate's reply is a block."""

        def answer(service: Service) -> T:
            reply = service.call(operation, request, caller)
            if operation is GATE:
                self.metrics.verdicts[reply.action].inc()
            return shape(reply)

        try:
            if operation is GATE:
                return await self.lanes.write_briefly(answer)
            takes_turns = operation.writes and operation is not EVOLVE  # No write queues behind a search.
            return await (self.lanes.write if takes_turns else self.lanes.read)(answer)
        except Exception as error:
            is_refusal = isinstance(error, TradeloreError) and not isinstance(error, BookError)
            if is_refusal or not isinstance(request, GateRequest):
                raise
            return shape(self.block(request.intent_id, error))

    def block(self, intent_id: str | None, error: Exception) -> Verdict:
        """The verdict that stands in when the book gives none."""
        cause = str(error) if isinstance(error, BookError) else FAULT
        _log.error("Entry blocked: %s", cause, exc_info=None if isinstance(error, BookError) else error)
        self.metrics.verdicts["unavailable"].inc()
        return unavailable(intent_id or token_hex(16), cause, datetime.now(UTC))


def as_agent(caller: Caller) -> Caller:
    """Behind a model's tools. An operator then has no more than an agent's powers."""
    return replace(caller, role="agent" if caller.role == "operator" else caller.role, home=DEFAULT_ACCOUNT)


def gateway_of(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
