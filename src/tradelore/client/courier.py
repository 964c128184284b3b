"""Takes outcomes from the spool to the server, in order.

An outcome is on disk before it is first sent, and leaves the spool only on the server's answer. So it
survives a kill in mid-call, and no other thread or process can be allowed an entry ahead of it.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import msgspec

from tradelore.client.outcomes import Outcome, read_outcome
from tradelore.client.rpc import TEMPORARY
from tradelore.client.spool import Spool
from tradelore.core.domain.errors import BookError, TradeloreError
from tradelore.core.domain.wording import count

Send = Callable[[Outcome, float], Any]

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2.0
_LAST_TRY_SECONDS = 1.0

_log = logging.getLogger("tradelore")


class Courier:
    """Threads may share it, but processes may not."""

    def __init__(self, spool: Spool, send: Send, deadline_seconds: float) -> None:
        self._spool = spool
        self._send = send
        self._deadline_seconds = deadline_seconds
        self._sending = threading.Lock()
        self._awaited: dict[str, Future[Any]] = {}
        self._starting = threading.Lock()
        self._is_running = False
        self._stopped = threading.Event()

    def record(self, outcome: Outcome, deadline: float, *, wait: bool) -> Any:
        """The server's reply, or None if the outcome stays in the spool."""
        reply: Future[Any] = Future()
        name = ""
        try:
            name = self._spool.next_name()
            if wait:
                self._awaited[name] = reply
            self._spool.write(name, msgspec.json.encode(outcome))
        except OSError as error:
            self._awaited.pop(name, None)
            return self._send_unspooled(outcome, deadline, error)
        cause = "the server is known to be unavailable"
        if wait:
            try:
                self.deliver(deadline, through=name)
                if not reply.done():  # Another process delivered it, and got our reply.
                    return self._send(outcome, deadline)
            except TEMPORARY as error:
                cause = str(error)
            finally:
                is_answered = self._awaited.pop(name, None) is None
            if is_answered:
                return reply.result()
        _log.warning("%s waits in %s: %s", outcome.method, self._spool.folder, cause)
        self.start()
        return None

    def deliver(self, deadline: float, through: str | None = None) -> None:
        """Deliver all that waits now, or raise one of the TEMPORARY errors."""
        try:
            names = [name for name in self._spool.names() if through is None or name <= through]
            for number, name in enumerate(names):
                try:
                    self._deliver_in_turn(name, deadline)
                except TEMPORARY as error:
                    self.start()
                    waiting = count(len(names) - number, "outcome")
                    raise type(error)(f"{error}; {waiting} not yet delivered") from None
        except OSError as error:
            raise BookError(f"the spool at {self._spool.folder} cannot be used: {error.strerror}") from None

    def start(self) -> None:
        """Deliver in the background until the spool is empty."""
        with self._starting, suppress(RuntimeError):  # An exiting interpreter starts no thread.
            if not self._is_running and self._has_work():
                threading.Thread(target=self._run, name="tradelore-spool", daemon=True).start()
                self._is_running = True

    def stop(self) -> None:
        """After a last, brief try: the server may have come back since the one before."""
        if self._stopped.is_set():
            return
        self._stopped.set()
        try:
            self.deliver(time.monotonic() + min(self._deadline_seconds, _LAST_TRY_SECONDS))
        except TEMPORARY as error:
            _log.warning("Outcomes wait in %s for its next client: %s", self._spool.folder, error)

    def _has_work(self) -> bool:
        try:
            return not self._stopped.is_set() and bool(self._spool.names())
        except OSError:
            return False

    def _run(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                for name in self._spool.names():
                    if not self._stopped.is_set():
                        self._deliver_in_turn(name, time.monotonic() + self._deadline_seconds)
            except Exception as error:  # noqa: BLE001 - Whatever went wrong, the outcomes must be tried again.
                _log.debug("Outcomes are still undelivered: %s", error)
                self._stopped.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            with self._starting:
                if not self._has_work():
                    self._is_running = False
                    return

    def _deliver_in_turn(self, name: str, deadline: float) -> None:
        if not self._sending.acquire(timeout=max(deadline - time.monotonic(), 0)):
            raise BookError("the server did not answer within the deadline")
        try:
            if (content := self._spool.read(name)) is not None:
                self._deliver(name, content, deadline)
        finally:
            self._sending.release()

    def _deliver(self, name: str, content: bytes, deadline: float) -> None:
        try:
            reply = self._send(read_outcome(content), deadline)
        except TEMPORARY:
            raise
        except TradeloreError as refusal:
            if caller := self._awaited.pop(name, None):
                caller.set_exception(refusal)
            elif path := self._spool.set_aside(name, f"{type(refusal).__name__}: {refusal}"):
                _log.error("An outcome was refused and is set aside as %s: %s", path, refusal)
        else:
            if caller := self._awaited.pop(name, None):
                caller.set_result(reply)
        self._spool.remove(name)

    def _send_unspooled(self, outcome: Outcome, deadline: float, fault: OSError) -> Any:
        """A full disk must not cost an outcome that the server can take."""
        problem = f"the spool at {self._spool.folder} cannot be written: {fault.strerror}"
        _log.error("%s is sent unspooled, because %s", outcome.method, problem)
        try:
            self.deliver(deadline)
            return self._send(outcome, deadline)
        except TEMPORARY as error:
            raise BookError(f"record this outcome again later: {error}, and {problem}") from None
