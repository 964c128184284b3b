"""The one reading of an outside analyst's reply. Nothing is repaired, converted or clamped."""

import json
import re
from functools import cache
from typing import Any

from pydantic import ValidationError

from tradelore.core.domain.errors import BrokerError
from tradelore.core.domain.values import MAX_TEXT_CHARACTERS
from tradelore.core.loop.analysis import MAX_RATIONALE_CHARACTERS, Proposal

_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_EXPECTED = {
    "bias": '"long", "short" or "flat"',
    "confidence": "a number from 0 to 1",
    "size_factor": "a number from 0 to 1",
    "rationale": f"plain text of 1 to {MAX_RATIONALE_CHARACTERS} characters",
}


class InvalidReplyError(BrokerError):
    """The message quotes nothing of the reply, since it goes into the next prompt and into the verdict."""

    def __init__(self, fault: str, reply: str | None = None) -> None:
        super().__init__(fault)
        self.reply = reply


@cache
def reply_schema() -> dict[str, Any]:
    return Proposal.model_json_schema()


def proposal_of(reply: str) -> Proposal:
    if len(reply) > MAX_TEXT_CHARACTERS:
        raise InvalidReplyError(f"it is longer than {MAX_TEXT_CHARACTERS} characters", reply)
    fenced = _FENCE.fullmatch(reply.strip())
    fields = decoded(reply, fenced[1] if fenced else reply)
    if not isinstance(fields, dict) or fields.keys() != _EXPECTED.keys():
        raise InvalidReplyError(f"it must be an object with exactly the keys {', '.join(_EXPECTED)}", reply)
    try:
        return Proposal.model_validate(fields)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        raise InvalidReplyError(f"{key} must be {_EXPECTED[key]}", reply) from None


def decoded(reply: str, part: str | None = None) -> Any:
    """The reply, or that part of it, as JSON. A repeated key would let two readers see two answers."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(fields := dict(pairs)) < len(pairs):
            raise InvalidReplyError("it repeats a key", reply)
        return fields

    try:
        return json.loads(reply if part is None else part, object_pairs_hook=unique)
    except (ValueError, RecursionError):
        raise InvalidReplyError("it is not one JSON value", reply) from None


def value_at(response: Any, path: str | None) -> Any:
    """A path is like `choices.0.text`."""
    found = response
    try:
        for step in path.split(".") if path else ():
            found = found[int(step)] if isinstance(found, list) else found[step]
    except (LookupError, TypeError, ValueError):
        raise InvalidReplyError(f"it has nothing at {path}", json.dumps(response, default=repr)) from None
    return found


def reply_at(response: Any, path: str | None) -> str:
    """A service may hand the reply over as an object, or as the text of one."""
    found = value_at(response, path)
    return found if isinstance(found, str) else json.dumps(found, ensure_ascii=False, default=repr)
