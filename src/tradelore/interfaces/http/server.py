"""Listening, and stopping cleanly."""

import errno
import socket
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from tradelore.core.domain.errors import InputError
from tradelore.interfaces.http.gateway import Gateway

# Longer than the client keeps an idle connection, so that it is the client that closes.
_KEEP_ALIVE_SECONDS = 75
_SHUTDOWN_SECONDS = 12
_BACKLOG = 2048


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError, ValueError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(f"port {port} is in use on {host}; stop what uses it, or give --port") from None
        cause = getattr(error, "strerror", error)
        raise InputError(f"cannot listen on {host}, port {port}: {cause}; check --host and --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        config = uvicorn.Config(
            app,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        super().__init__(config)
        self._gateway = gateway

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Ends event streams too. uvicorn's own raises the signal again, before the book is closed."""
        self.force_exit = self.should_exit
        self.should_exit = self._gateway.is_stopping = True
