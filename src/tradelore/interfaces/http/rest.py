"""The REST routes. A GET takes an operation's fields from the query, and the others from a JSON body."""

from collections.abc import Awaitable, Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from tradelore.core.domain.errors import BookError, ForbiddenError, InputError
from tradelore.core.domain.values import UNLABELLED
from tradelore.core.operations.gate import GATE
from tradelore.core.operations.operation import Operation
from tradelore.interfaces.http.gateway import gateway_of
from tradelore.interfaces.http.messages import json_response, read_object
from tradelore.interfaces.http.reports import DOCUMENTS, report
from tradelore.service.access import require_role

ROUTES = (
    ("POST", "/trades", "create_trade"),
    ("GET", "/trades", "query_trades"),
    ("POST", "/trades/{id:path}/add", "add_to_trade"),
    ("POST", "/trades/{id:path}/reduce", "reduce_trade"),
    ("POST", "/trades/{id:path}/close", "close_trade"),
    ("POST", "/trades/{id:path}/invalidate", "invalidate_trade"),
    ("GET", "/trades/{id:path}", "query_trade"),
    ("PATCH", "/trades/{id:path}", "update_trade"),
    ("POST", "/fills", "record_fill"),
    ("POST", "/orders", "record_order"),
    ("GET", "/timeline", "query_timeline"),
    ("POST", "/candles", "record_candles"),
    ("GET", "/candles", "query_candles"),
    ("GET", "/candles/series", "query_series"),
    ("POST", "/transfers", "record_transfer"),
    ("GET", "/memory/recall", "recall"),
    ("POST", "/memory/recall", "recall"),
    ("GET", "/memory/search", "search"),
    ("POST", "/memory/search", "search"),
    ("GET", "/memory/beliefs", "query_beliefs"),
    ("GET", "/memory/behaviour", "query_behaviour"),
    ("GET", "/memory/performance", "query_performance"),
    ("GET", "/memory/reflections", "query_reflections"),
    ("POST", "/memory/reflections", "reflect"),
    ("POST", "/memory/annotations", "annotate"),
    ("GET", "/memory/review", "query_review"),
    ("GET", "/agent/brief", "query_brief"),
    ("GET", "/agent/state", "query_state"),
    ("GET", "/agent/context", "query_context"),
    ("POST", "/agent/notes", "set_note"),
    ("GET", "/agent/plans", "query_plans"),
    ("POST", "/agent/plans", "create_plan"),
    ("GET", "/agent/plans/check", "check_plans"),
    ("POST", "/agent/plans/{id:path}/cancel", "cancel_plan"),
    ("GET", "/agent/size", "size"),
    ("GET", "/agent/assess", "assess"),
    ("GET", "/verdicts", "query_verdicts"),
    ("GET", "/runs", "query_runs"),
    ("GET", "/signals", "query_signals"),
    ("GET", "/approvals", "query_approvals"),
    ("POST", "/approvals/{id}/approve", "approve"),
    ("POST", "/approvals/{id}/reject", "reject"),
    ("GET", "/stats", "query_stats"),
    ("GET", "/scorecard", "query_scorecard"),
    ("GET", "/coverage", "query_coverage"),
    ("GET", "/status", "query_status"),
    ("POST", "/halt", "halt"),
    ("POST", "/resume", "resume"),
    ("POST", "/release", "release"),
    ("POST", "/heartbeat", "heartbeat"),
    ("GET", "/configuration", "query_configuration"),
    ("POST", "/accounts", "set_account"),
    ("POST", "/aliases", "set_alias"),
    ("GET", "/policies/history", "query_policy_history"),
    ("POST", "/policies/activate", "activate_policy"),
    ("POST", "/policies/observe", "observe_policy"),
    ("POST", "/policies/rollback", "roll_back_policy"),
    ("GET", "/checkpoint", "query_checkpoint"),
    ("POST", "/checkpoint", "sign_checkpoint"),
    ("GET", "/keys", "query_keys"),
    ("POST", "/proofs", "prove"),
    ("GET", "/tokens", "query_tokens"),
    ("POST", "/tokens", "create_token"),
    ("POST", "/tokens/revoke", "revoke_token"),
)

BOT_SPELLINGS = {"pair": "symbol", "entry_tag": "signal", "stake_proposed": "stake"}


def endpoint_for(operation: Operation[Any, Any]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        gateway = gateway_of(request)
        caller = await gateway.admit(request)
        require_role(caller, operation.roles, operation.name)
        fields = await _fields(request)
        for name, value in request.path_params.items():
            if fields.setdefault(name, value) != value:
                raise InputError(f"{name}: differs from the one in the path; leave it out")
        if operation in DOCUMENTS and (form := fields.pop("format", "json")) != "json":
            return await report(gateway, operation, fields, caller, form)
        return json_response(await gateway.call(operation, fields, caller))

    return endpoint


async def gate(request: Request) -> Response:
    gateway = gateway_of(request)
    try:
        caller = await gateway.admit_to_write(request)
    except BookError as error:
        return json_response(gateway.block(None, error))
    try:
        return json_response(await gateway.call(GATE, _in_our_words(await _fields(request)), caller))
    except (ForbiddenError, InputError):
        await gateway.admit(request)  # A token that has been revoked is told that first.
        raise


async def _fields(request: Request) -> dict[str, Any]:
    if request.method in ("GET", "HEAD"):
        return dict(request.query_params)
    if request.scope["query_string"]:  # Ignoring it would turn `/resume?account=a` on the whole book.
        raise InputError(f"a {request.method} takes its fields in a JSON body, not in the query")
    return await read_object(request)


def _in_our_words(fields: dict[str, Any]) -> dict[str, Any]:
    for theirs, ours in BOT_SPELLINGS.items():
        if (value := fields.pop(theirs, None)) is not None:
            if fields.get(ours) not in (None, value):
                raise InputError(f"{theirs}: is another name for {ours}; give one of them")
            fields[ours] = value
    if fields.get("signal") in (None, ""):
        fields["signal"] = UNLABELLED
    return fields
