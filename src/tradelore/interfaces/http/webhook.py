"""The route that freqtrade's webhook posts to."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from tradelore.adapters import webhook
from tradelore.core.domain.errors import ForbiddenError
from tradelore.core.operations.operation import Operation
from tradelore.interfaces.http.gateway import gateway_of
from tradelore.interfaces.http.messages import json_response, read_object
from tradelore.service.service import Service


async def freqtrade(request: Request) -> Response:
    """The secret lies in a bot's config, so only a feed's is taken: it can neither read nor trade."""
    gateway, message = gateway_of(request), await read_object(request)
    caller = await gateway.admit(request, str(message.pop("token", "")))
    if caller.role != "feed":
        raise ForbiddenError("the webhook takes only a feed's token; `tradelore webhook` makes one")

    def call(service: Service, operation: Operation[Any, Any], fields: Mapping[str, Any]) -> object:
        return service.call(operation, operation.request.parse(fields), caller)

    await gateway.lanes.write(lambda service: webhook.take(message, caller.account, partial(call, service)))
    return json_response({"status": "recorded"})
