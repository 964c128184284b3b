"""Real servers on loopback, for tests."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import httpx

import tradelore
from tests.support import opened
from tradelore.core.operations.access import CREATE_TOKEN

PATIENCE_SECONDS = 60


class Server:
    """`tradelore serve` in a process of its own. It keeps its address when it is stopped and started.

    A book given by URL needs a `log`. Settings are given by name, such as `wait_seconds=0`.
    """

    def __init__(self, book, log: Path | None = None, **settings):
        self.book = book
        self.log = log or book.with_suffix(".log")
        self.process = None
        settings.setdefault("signing_key", self.log.with_name("book.key"))
        self._settings = {f"TRADELORE_{name.upper()}": str(value) for name, value in settings.items()}
        self._tokens = {}
        self._clients = []
        # Bound but not listening, so that no other test is given the port while this server is down.
        self._held = socket.socket()
        self._held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._held.bind(("127.0.0.1", 0))
        self.port = self._held.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        if sys.platform != "linux":  # Only Linux lets the server bind it meanwhile.
            self._held.close()

    def start(self):
        command = [sys.executable, "-m", "tradelore", "serve", "--json", "--db", self.book]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*command, "--port", str(self.port)],
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | self._settings,
            )
        with self.process.stdout as output:
            announced = json.loads(output.readline() or "{}")
        assert announced.get("url") == self.url, self.log.read_text()
        self.link = announced["console"]
        httpx.get(f"{self.url}/health", timeout=PATIENCE_SECONDS, trust_env=False).raise_for_status()
        return self

    def stop(self, how=signal.SIGTERM):
        """Returns the exit code."""
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()

    def call(self, operation, **fields):
        """Run an operation on the book's file, past the server."""
        with closing(opened(self.book)) as service:
            return service.call(operation, operation.request.parse(fields))

    def token(self, role="agent", name=None, account=None):
        name = name or role
        if name not in self._tokens:
            self._tokens[name] = self.call(CREATE_TOKEN, role=role, name=name, account=account).token
        return self._tokens[name]

    def connect(self, role="agent", name=None, account=None, **options):
        options = {"deadline_seconds": PATIENCE_SECONDS} | options
        self._clients.append(tradelore.connect(self.url, token=self.token(role, name, account), **options))
        return self._clients[-1]

    def http(self, role="agent", name=None, account=None):
        """With no role, it sends no token."""
        headers = {"Authorization": f"Bearer {self.token(role, name, account)}"} if role else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False)
        self._clients.append(client)
        return client

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        for client in self._clients:
            client.close()
        if self.process:
            self.stop()
        self._held.close()


def eventually(condition):
    """Wait for something that another thread or process is about to do."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
