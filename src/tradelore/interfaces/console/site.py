"""What the console's pages share for as long as the server runs."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from hmac import compare_digest
from secrets import token_urlsafe
from threading import Lock
from typing import Any, TypeVar

from tradelore.adapters.mirrors.keeping import Standing
from tradelore.adapters.settings import Settings
from tradelore.interfaces.console.studies import Studies

T = TypeVar("T")

LINK_SECONDS = 3600


class Site:
    def __init__(self, settings: Settings, mirrors: Mapping[str, Standing], *, is_demo: bool = False) -> None:
        self.mirrors = mirrors
        self.settings = settings
        self.is_demo = is_demo
        self.studies = Studies(settings)
        self._code: str | None = token_urlsafe(24)
        self.link = f"/console/login?code={self._code}"
        self._started = time.monotonic()
        self._parts: dict[object, Any] = {}
        self._cleanup = ExitStack()
        self._lock = Lock()

    def redeem(self, code: str) -> bool:
        """The link that the server prints may land in a log, so it works once. The demo's guards nothing."""
        with self._lock:
            is_ours = self._code is not None and compare_digest(
                code.encode(errors="replace"), self._code.encode()
            )
            if is_ours and not self.is_demo:
                self._code = None
                return time.monotonic() - self._started <= LINK_SECONDS
            return is_ours

    def part(self, make: Callable[[Settings], AbstractContextManager[T]]) -> T:
        """State that some pages keep. It is made on first use, and closed with the server."""
        with self._lock:
            if make not in self._parts:
                self._parts[make] = self._cleanup.enter_context(make(self.settings))
            part: T = self._parts[make]
            return part

    def close(self) -> None:
        self.studies.close()
        self._cleanup.close()
