"""The OpenAPI document, derived from the operations' declarations."""

from functools import cache
from importlib.metadata import version
from inspect import cleandoc
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode
from starlette.routing import compile_path

from tradelore.adapters.webhook import ROUTE as WEBHOOK_ROUTE
from tradelore.client.protocol import ERRORS
from tradelore.core.operations.catalogue import OPERATIONS
from tradelore.core.operations.gate import GATE
from tradelore.core.operations.operation import Operation
from tradelore.interfaces.http.bounds import MAX_BATCH
from tradelore.interfaces.http.rest import BOT_SPELLINGS, ROUTES

Json = dict[str, Any]

_PLACE = "#/components/schemas/"
_TEXT = {"type": "string"}
_FAILURE = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["type", "message"],
            "properties": {"type": {"enum": [kind.__name__ for kind in ERRORS]}, "message": _TEXT},
        }
    },
}


@cache
def document() -> Json:
    adapters: list[tuple[str, JsonSchemaMode, TypeAdapter[Any]]] = []
    for name, operation in OPERATIONS.items():
        adapters.append((name, "validation", TypeAdapter(operation.request)))
        adapters.append((name, "serialization", TypeAdapter(operation.reply)))
    references, definitions = TypeAdapter.json_schemas(adapters, ref_template=_PLACE + "{model}")
    schemas = definitions["$defs"] | {"Failure": _FAILURE}
    requests = {
        name: schemas[references[name, "validation"]["$ref"].removeprefix(_PLACE)] for name in OPERATIONS
    }
    paths = _other_paths({name: references[name, "validation"] for name in OPERATIONS})
    for method, path, name in (("POST", "/gate", GATE.name), *ROUTES):
        _, template, in_path = compile_path(path)
        request = _in_both_spellings(requests[name]) if name == GATE.name else requests[name]
        paths.setdefault(template, {})[method.lower()] = {
            "operationId": f"{method.lower()}_{name}",
            **_described(OPERATIONS[name]),
            **_inputs(request, list(in_path), in_query=method == "GET"),
            "responses": _responses(references[name, "serialization"]),
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tradelore", "version": version("tradelore")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _described(operation: Operation[Any, Any]) -> Json:
    roles = ", ".join((*operation.roles, "operator"))
    return {
        "summary": operation.name,
        "description": f"{cleandoc(operation.request.__doc__ or '')}\n\nRoles: {roles}.",
    }


def _inputs(request: Json, in_path: list[str], *, in_query: bool) -> Json:
    fields = {name: each for name, each in request.get("properties", {}).items() if name not in in_path}
    required = [name for name in request.get("required", ()) if name not in in_path]
    parameters = [{"name": name, "in": "path", "required": True, "schema": _TEXT} for name in in_path]
    if in_query:
        parameters += [
            {"name": name, "in": "query", "required": name in required, "schema": schema}
            for name, schema in fields.items()
        ]
        return {"parameters": parameters}
    return {"parameters": parameters, **_body(request | {"properties": fields, "required": required})}


def _in_both_spellings(request: Json) -> Json:
    fields = request["properties"]
    others = {
        theirs: {"anyOf": [fields[ours], {"type": "null"}], "description": f"Another name for `{ours}`."}
        for theirs, ours in BOT_SPELLINGS.items()
    }
    either = [
        {"anyOf": [{"required": [ours]}, {"required": [theirs]}]}
        for theirs, ours in BOT_SPELLINGS.items()
        if ours != "signal"
    ]
    required = [name for name in request["required"] if name not in BOT_SPELLINGS.values()]
    return request | {"properties": fields | others, "required": required, "allOf": either}


def _other_paths(requests: dict[str, Json]) -> Json:
    calls = [
        {
            "type": "object",
            "required": ["jsonrpc", "method"],
            "properties": {
                "jsonrpc": {"const": "2.0"},
                "id": {"type": ["string", "number", "null"]},
                "method": {"const": name},
                "params": request,
            },
        }
        for name, request in requests.items()
    ]
    batch = {"type": "array", "items": {"anyOf": calls}, "minItems": 1, "maxItems": MAX_BATCH}
    sequence = {"type": "integer", "minimum": 0}
    return {
        "/health": {
            "get": {"summary": "Whether the server runs", "security": [], "responses": _responses({})}
        },
        "/rpc": {
            "post": {
                "summary": "Every operation, by JSON-RPC 2.0",
                **_body({"anyOf": [*calls, batch]}),
                "responses": _responses({}) | {"204": {"description": "Only notifications were sent."}},
            }
        },
        "/mcp": {
            "post": {
                "summary": "The Model Context Protocol, as streamable HTTP without sessions",
                **_body({"type": "object"}),
                "responses": {"default": {"description": "As that protocol has it."}},
            }
        },
        "/events": {
            "get": {
                "summary": "The log, as server-sent events",
                "parameters": [
                    {"name": "Last-Event-ID", "in": "header", "schema": sequence},
                    {"name": "after", "in": "query", "schema": sequence},
                ],
                "responses": _responses(_TEXT, "text/event-stream"),
            }
        },
        WEBHOOK_ROUTE: {
            "post": {
                "summary": "A message from freqtrade's webhook, with a feed's token in its body",
                "security": [],
                **_body({"type": "object", "required": ["token", "type"], "additionalProperties": _TEXT}),
                "responses": _responses({}),
            }
        },
        "/metrics": {"get": {"summary": "Prometheus metrics", "responses": _responses(_TEXT, "text/plain")}},
    }


def _body(schema: Json) -> Json:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def _responses(schema: Json, media_type: str = "application/json") -> Json:
    failure = {"application/json": {"schema": {"$ref": _PLACE + "Failure"}}}
    return {
        "200": {"description": "The reply.", "content": {media_type: {"schema": schema}}},
        "4XX": {"description": "The request was refused, and nothing was written.", "content": failure},
        "5XX": {"description": "The book or the server failed.", "content": failure},
    }
