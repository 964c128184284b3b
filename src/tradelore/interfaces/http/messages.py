"""JSON in and out, and the one shape of an error."""

import asyncio
from collections.abc import Mapping
from typing import Any, Self

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from tradelore.client.protocol import ERRORS, kind_of
from tradelore.core.domain import errors
from tradelore.core.domain.wire import to_wire
from tradelore.interfaces.http.bounds import BODY_SECONDS, MAX_BODY_BYTES

FAULT = "the server failed; its log says where"

_KINDS = {
    401: errors.ForbiddenError,
    403: errors.ForbiddenError,
    404: errors.NotFoundError,
    408: errors.BookError,
    429: errors.BookError,
}


class _Written(float):
    """A JSON number that prints as it was written. Money is read from that text, so no digit is lost."""

    __slots__ = ("_text",)
    _text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number._text = text
        return number

    def __repr__(self) -> str:
        return self._text


_decode = msgspec.json.Decoder(float_hook=_Written).decode
_encode = msgspec.json.Encoder(enc_hook=to_wire).encode


def parse_json(content: bytes) -> Any:
    try:
        return _decode(content)
    except (ValueError, RecursionError) as error:
        raise errors.InputError(f"the body is not JSON in UTF-8: {error}") from None


async def read_body(request: Request) -> bytes:
    content = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                content += chunk
                if len(content) > MAX_BODY_BYTES:
                    raise HTTPException(413, f"the body is over the limit of {MAX_BODY_BYTES:,} bytes")
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body did not arrive within {BODY_SECONDS} seconds") from None
    return bytes(content)


async def read_object(request: Request) -> dict[str, Any]:
    """An empty body is an empty object."""
    fields = parse_json(await read_body(request) or b"{}")
    if not isinstance(fields, dict):
        raise errors.InputError("the body must be a JSON object")
    return fields


def encoded(reply: object) -> msgspec.Raw:
    """A reply's wire form. msgspec writes the same far sooner, but gives some money an exponent."""
    content = _encode(reply)
    return msgspec.Raw(_encode(to_wire(reply)) if b"E+" in content or b"E-" in content else content)


def json_response(data: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(_encode(data), status, headers, "application/json")


def error_response(error: Exception) -> Response:
    """What an unexpected error says stays out of the reply."""
    kind, status, message, headers = kind_of(error), 500, FAULT, None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
        kind = _KINDS.get(status, errors.InputError)
    elif isinstance(error, errors.TradeloreError):
        status, message = ERRORS[kind].http, str(error)
    return json_response({"error": {"type": kind.__name__, "message": message}}, status, headers)
