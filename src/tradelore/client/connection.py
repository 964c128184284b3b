"""One HTTP connection, on which every step ends by a deadline.

A socket's timeout bounds one read, so a peer that trickles bytes would never trip it. Here each read
gets only the time that is left, and looking up the name, which takes no timeout, runs in a thread.
"""

import io
import socket
import ssl
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from http.client import HTTPConnection, HTTPException
from typing import Any, Self
from urllib.parse import urlsplit

from tradelore.core.domain.errors import InputError

MAX_REPLY_BYTES = 128 * 1024 * 1024
_CHUNK_BYTES = 64 * 1024


@dataclass(frozen=True, slots=True)
class Address:
    secure: bool
    host: str
    port: int
    prefix: str
    """The path under which a proxy serves the API."""

    @classmethod
    def parse(cls, url: str) -> Self:
        """The error does not quote the URL, which may hold a password."""
        problem = InputError("url: write it like http://127.0.0.1:8750, with no user name, query or space")
        try:
            parts = urlsplit(url)
            port, host = parts.port, (parts.hostname or "").encode("idna").decode()
        except ValueError:
            raise problem from None
        is_plain = url.isprintable() and " " not in url and parts.path.isascii() and not parts.query
        if parts.scheme not in ("http", "https") or not host or "@" in parts.netloc or not is_plain:
            raise problem
        secure = parts.scheme == "https"
        return cls(secure, host, port or (443 if secure else 80), parts.path.rstrip("/"))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def seconds_until(deadline: float) -> float:
    """Deadlines are on the monotonic clock. Raises TimeoutError once this one has passed."""
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    return seconds


class Connection:
    """Raises OSError or HTTPException, and is of no further use after either."""

    def __init__(self, address: Address, deadline: float) -> None:
        self._prefix = address.prefix
        self._socket = _dial(address, deadline)
        self._line = _Line(self._socket)
        self._http = HTTPConnection(address.host, address.port)
        self._http.default_port = 443 if address.secure else 80
        self._http.sock = self._line
        self.used_at = time.monotonic()

    @property
    def is_reusable(self) -> bool:
        return self._http.sock is not None

    def request(
        self,
        method: str,
        path: str,
        body: bytes | None,
        headers: dict[str, str],
        deadline: float,
        max_bytes: int = MAX_REPLY_BYTES,
    ) -> tuple[int, bytes]:
        self._line.deadline = deadline
        self._http.request(method, self._prefix + path, body, headers)
        content = bytearray()
        with self._http.getresponse() as response:
            while chunk := response.read(_CHUNK_BYTES):
                content += chunk
                if len(content) > max_bytes:
                    raise HTTPException("the reply is too large")
            if response.length:
                raise HTTPException("the reply was cut off")
        self.used_at = time.monotonic()
        return response.status, bytes(content)

    def close(self) -> None:
        self._socket.close()


class _Line:
    """As much of a socket as http.client uses."""

    def __init__(self, connected: socket.socket) -> None:
        self.deadline = 0.0
        self._socket = connected

    def timed(self) -> socket.socket:
        self._socket.settimeout(seconds_until(self.deadline))
        return self._socket

    def sendall(self, data: bytes) -> None:
        self.timed().sendall(data)

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self))

    def close(self) -> None:
        """http.client calls this before it reads a connection's last reply, so the socket stays open."""


class _Reader(io.RawIOBase):
    def __init__(self, line: _Line) -> None:
        self._line = line

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._line.timed().recv_into(buffer)


def _dial(address: Address, deadline: float) -> socket.socket:
    seconds = seconds_until(deadline)
    dialled: Future[socket.socket] = Future()

    def dial() -> None:
        try:
            connected = socket.create_connection((address.host, address.port), seconds)
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if address.secure:
                connected = _tls().wrap_socket(connected, server_hostname=address.host)
        except OSError as error:
            dialled.set_exception(error)
        else:
            dialled.set_result(connected)

    try:
        threading.Thread(target=dial, name="tradelore-dial", daemon=True).start()
    except RuntimeError as error:  # The interpreter is exiting, or is out of threads.
        raise OSError(str(error)) from None
    try:
        return dialled.result(seconds)
    except TimeoutError:
        dialled.add_done_callback(_hang_up)
        raise


def _hang_up(dialled: Future[socket.socket]) -> None:
    if not dialled.exception():
        dialled.result().close()


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
