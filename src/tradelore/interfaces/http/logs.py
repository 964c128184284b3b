"""The server's log: one JSON object a line, on standard error."""

import logging
import os
import re
import threading
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import msgspec

from tradelore.service.access import TOKEN_PREFIX

_TOKEN = re.compile(TOKEN_PREFIX.encode() + rb"[\w-]{32,}")
_STANDARD_ERROR = 2
_MAX_WAITING_LINES = 20_000
_FLUSH_SECONDS = 0.1
_LAST_FLUSH_SECONDS = 2


def line_of(record: logging.LogRecord) -> bytes:
    """An exception gives its type and place but not its message, which may quote a request."""
    entry = {
        "time": datetime.fromtimestamp(record.created, UTC),
        "level": record.levelname.lower(),
        "message": record.getMessage().encode(errors="replace").decode(),
        **getattr(record, "fields", {}),
    }
    if record.exc_info and (error := record.exc_info[1]):
        entry["error"] = type(error).__name__
        entry["traceback"] = [
            f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
    return _TOKEN.sub(b"[token]", msgspec.json.encode(entry)) + b"\n"


class _Lines(logging.Handler):
    """A thread does the writing, so a pipe that nobody reads costs old lines and never a verdict."""

    def __init__(self) -> None:
        super().__init__()
        self.stopped = threading.Event()
        self._lines: deque[bytes] = deque(maxlen=_MAX_WAITING_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.append(line_of(record))

    def write_until_stopped(self) -> None:
        is_last = False
        while not is_last:
            is_last = self.stopped.wait(_FLUSH_SECONDS)
            text = b"".join([self._lines.popleft() for _ in range(len(self._lines))])
            with suppress(OSError):
                while text:
                    text = text[os.write(_STANDARD_ERROR, text) :]


@contextmanager
def json_logs(level: str) -> Iterator[None]:
    """Other libraries are heard only from warnings up: below that they log the URLs that they handle."""
    handler = _Lines()
    writer = threading.Thread(target=handler.write_until_stopped, name="tradelore-log", daemon=True)
    writer.start()
    logging.getLogger("tradelore").setLevel(level.upper())
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        handler.stopped.set()
        writer.join(_LAST_FLUSH_SECONDS)
