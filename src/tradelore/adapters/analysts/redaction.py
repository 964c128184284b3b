"""Texts that leave for an analyst or come back from one: storable, and without our keys."""

import json
import os
import re
from collections.abc import Iterable

from pydantic import SecretStr

from tradelore.adapters.settings import Values
from tradelore.core.domain.values import MAX_TEXT_CHARACTERS

_MASK = "***"
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Redaction:
    def __init__(self, values: Values, others: Iterable[str] = ()) -> None:
        """A model's provider finds its key in the environment, so those are hidden too."""
        secrets = [value.get_secret_value() for _, value in values if isinstance(value, SecretStr)]
        secrets += [value for name, value in os.environ.items() if name.endswith("_API_KEY")]
        spellings = {each for secret in (*secrets, *others) for each in (secret, json.dumps(secret)[1:-1])}
        self._secrets = sorted((each for each in spellings if len(each) > len(_MASK)), key=len, reverse=True)

    def clean(self, text: str, limit: int = MAX_TEXT_CHARACTERS) -> str:
        """It never grows. It is cut last, so that no half of a key is left."""
        for secret in self._secrets:
            text = text.replace(secret, _MASK)
        return _UNSTORABLE.sub("\ufffd", shortened(text, limit))


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "\u2026"
