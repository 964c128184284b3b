"""A server's URL. It may hold a password, so no error quotes it."""

from urllib.parse import parse_qs, unquote, urlsplit

from tradelore.adapters.settings import variable
from tradelore.core.domain.errors import BrokerError, InputError


class Address:
    def __init__(self, url: str, server: str, example: str, setting: str = "stream_url") -> None:
        self._variable = variable(setting)
        self.refusal = InputError(
            f"{self._variable} is not an address of {server}; write it like {example}, "
            "and check its options and that its password holds no bare / ? # or @"
        )
        try:
            parts = urlsplit(url)
        except ValueError:
            raise self.refusal from None
        # A client would take the start of such a password for the host or the port, and show it.
        if not parts.hostname or "@" in parts.path + parts.query + parts.fragment:
            raise self.refusal
        credentials, _, place = parts.netloc.rpartition("@")
        secret = credentials.split(":", 1)[-1]
        self._secrets = [secret, unquote(secret), *parse_qs(parts.query).get("password", ())]
        self._shown = f"{server} at {place}"

    def failure(self, cause: object) -> BrokerError:
        text = str(cause)
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "***")
        return BrokerError(f"{self._shown} failed: {text.rstrip('.')}; check the server and {self._variable}")
