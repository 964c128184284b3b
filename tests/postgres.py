"""A real PostgreSQL server on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, Self

import psycopg

from run import PGVECTOR

_USER = "tradelore"


def programs() -> Path | None:
    """The folder with `initdb`, or None."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).parent
    return max((path.parent for path in Path("/usr/lib/postgresql").glob("*/bin/initdb")), default=None)


def programs_with_pgvector() -> Path | None:
    """Those that `run.py test` installs, or None."""
    return PGVECTOR / "bin" if (PGVECTOR / "installed").exists() else None


class Postgres:
    def __init__(self, *, durable: bool = False, installed_in: Path | None = None) -> None:
        self._programs = installed_in or programs() or Path()
        self._options = "" if durable else "-c fsync=off"
        self._books = count()
        # PostgreSQL refuses to run as root, and another user must be able to reach its folder.
        self._as: dict[str, Any] = {"user": "nobody"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}
        self.folder = Path(tempfile.mkdtemp(prefix="tradelore-postgres-"))
        if self._as:
            shutil.chown(self.folder, "nobody")
        # Bound but not listening, so that nothing else is given the port while the server is down.
        self._held = socket.socket()
        self._held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._held.bind(("127.0.0.1", 0))
        self.port = self._held.getsockname()[1]
        self.url = f"postgresql://{_USER}@127.0.0.1:{self.port}/postgres"

    def new_book(self) -> str:
        return f"{self.url}?book=book_{next(self._books)}"

    def run(self, sql: str) -> Any:
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def start(self) -> None:
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= {self._options}"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "--options", options)

    def stop(self, mode: str = "fast") -> None:
        """`immediate` is a crash."""
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    @contextmanager
    def down(self, mode: str) -> Iterator[None]:
        self.stop(mode)
        try:
            yield
        finally:
            self.start()

    def _run(self, program: str, *arguments: str | Path) -> None:
        command = [self._programs / program, "--pgdata", self.folder / "data", *arguments]
        subprocess.run(command, check=True, cwd=self.folder, stdout=subprocess.DEVNULL, **self._as)

    def __enter__(self) -> Self:
        self._run(
            "initdb", "--username", _USER, "--auth", "trust", "--encoding", "UTF8", "--no-locale", "--no-sync"
        )
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        self._held.close()
        shutil.rmtree(self.folder)
