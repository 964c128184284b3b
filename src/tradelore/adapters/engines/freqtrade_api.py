"""One call to a bot's REST API, and whether its failure proves that nothing was done."""

import json
from base64 import b64encode
from collections.abc import Mapping
from http import HTTPStatus
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from tradelore.adapters.importers.labels import signal_from
from tradelore.adapters.web import fetch
from tradelore.core.domain.errors import BrokerError
from tradelore.service.loop.ports import RefusedError

_ROOT = "/api/v1"

Model = TypeVar("Model", bound=BaseModel)


class UnfitError(RefusedError):
    """A setting, ours or the bot's, has to change before the bot can serve."""


class Reply(BaseModel):
    """As much of an answer as we read."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class _Objection(Reply):
    error: str


class Api:
    def __init__(self, url: str, username: str, password: str, seconds: float) -> None:
        address = url.rstrip("/").removesuffix(_ROOT)
        self.name = f"freqtrade at {address}"
        self._root = address + _ROOT
        self._seconds = seconds
        login = f"{username}:{password}".encode(errors="replace")
        self._headers = {"Authorization": f"Basic {b64encode(login).decode()}"}

    def get(self, path: str, model: type[Model]) -> Model:
        content = self._call("GET", path, None)
        try:
            return model.model_validate_json(content)
        except ValidationError:
            raise self._stranger(path) from None

    def post(self, path: str, fields: Mapping[str, object]) -> None:
        self._call("POST", path, json.dumps(fields).encode())

    def _call(self, method: str, path: str, body: bytes | None) -> bytes:
        try:
            status, content = fetch(
                method, self._root + path, self._seconds, body=body, headers=self._headers
            )
        except BrokerError as error:
            raise BrokerError(f"{self.name} {error}") from None
        if status == HTTPStatus.OK:
            return content
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise UnfitError(
                f"{self.name} refused the user name or the password; give those of its api_server block"
            )
        if status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED) or 300 <= status < 400:
            raise self._stranger(path)
        if status == HTTPStatus.UNPROCESSABLE_ENTITY:
            raise RefusedError(f"{self.name} did not understand {path}; upgrade freqtrade")
        if status == HTTPStatus.BAD_GATEWAY and (objection := _objection(content)):
            raise RefusedError(f"{self.name} refused: {objection}; its log may say more")
        raise BrokerError(f"{self.name} answered {path} with HTTP {status}; see its log")

    def _stranger(self, path: str) -> UnfitError:
        return UnfitError(
            f"{self.name} did not answer {path} as freqtrade does; give the address of the bot's api_server"
        )


def _objection(content: bytes) -> str | None:
    """freqtrade refuses with a 502. So does a proxy that lost the reply, but not in these words."""
    try:
        words = _Objection.model_validate_json(content).error
    except ValidationError:
        return None
    preamble, _, reason = words.partition(": ")
    return signal_from(reason.rstrip(".")) if preamble.startswith("Error querying ") else None
