"""A real Redis server on loopback, for tests and benchmarks."""

import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import redis

from run import REDIS
from tests.support import missing


def program() -> Path | None:
    """The one that `run.py test` installs, or else any on the path."""
    if (REDIS / "installed").exists():
        return REDIS / "bin" / "redis-server"
    return Path(on_path) if (on_path := shutil.which("redis-server")) else None


class RedisServer:
    """It keeps nothing over a restart, unless `arguments` such as `--appendonly yes` say so."""

    def __init__(self, *arguments: str | Path, password: str = "") -> None:
        if program() is None:
            missing("Redis is not installed")
        self.folder = Path(tempfile.mkdtemp(prefix="tradelore-redis-"))
        # Bound but not listening, so that nothing else is given the port while the server is down.
        self._held = socket.socket()
        self._held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._held.bind(("127.0.0.1", 0))
        self.port = self._held.getsockname()[1]
        self.url = f"redis://{f':{password}@' if password else ''}127.0.0.1:{self.port}/0"
        self._command = [program(), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._command += ["--logfile", "log", "--requirepass", password, *arguments]

    def run(self, *command: object) -> Any:
        with redis.Redis.from_url(self.url, protocol=2, socket_timeout=10) as client:
            return client.execute_command(*command)

    def start(self) -> None:
        self.process = subprocess.Popen(self._command, cwd=self.folder)
        deadline = time.monotonic() + 30
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.run("PING")
            except redis.ConnectionError:
                time.sleep(0.01)
            else:
                return
        self.stop()
        raise RuntimeError(f"Redis did not start; see {self.folder / 'log'}")

    def stop(self) -> None:
        """As in a crash."""
        self.process.kill()
        self.process.wait()

    @contextmanager
    def down(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        self._held.close()
        shutil.rmtree(self.folder)
