"""Where work on the book runs, so that a lock or a slow query holds up nothing else.

Writes take turns on one thread, as they must in the book anyway, and reads have threads of their own.
Handing a verdict to a thread and back adds much to its time, so a verdict first tries the event loop,
on a connection that waits for no lock.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from tradelore.core.domain.errors import BookError
from tradelore.service.service import Service

T = TypeVar("T")

_READERS = 16
_LEAST_QUEUE_SECONDS = 1.0
_SLOW_SECONDS = 0.01
_WARY_MULTIPLE = 20


class Lanes:
    """`impatient` is the same book as `service`, opened with no wait for a lock. None across a network."""

    def __init__(self, service: Service, impatient: Service | None, wait_seconds: float) -> None:
        self.service = service
        self._impatient = impatient
        self._queue_seconds = max(wait_seconds, _LEAST_QUEUE_SECONDS)
        self._writer = ThreadPoolExecutor(1, "tradelore-write")
        self._readers = ThreadPoolExecutor(_READERS, "tradelore-read")
        self._writes = 0
        self._wary_until = 0.0

    async def read(self, work: Callable[[Service], T]) -> T:
        return await self._run(self._readers, work)

    async def read_briefly(self, work: Callable[[Service], T]) -> T:
        """An indexed read of a local book waits for no writer, and costs less than a thread."""
        return work(self.service) if self._impatient else await self.read(work)

    async def write(self, work: Callable[[Service], T]) -> T:
        self._writes += 1
        try:
            return await self._run(self._writer, work)
        finally:
            self._writes -= 1

    async def write_briefly(self, work: Callable[[Service], T]) -> T:
        """For one short transaction. It overtakes no write, and after a slow one the loop is spared."""
        started = time.monotonic()
        if self._impatient and not self._writes and started >= self._wary_until:
            try:
                with suppress(BookError):
                    return work(self._impatient)
            finally:
                if (seconds := time.monotonic() - started) > _SLOW_SECONDS:
                    self._wary_until = started + seconds * _WARY_MULTIPLE
        return await self.write(work)

    def close(self) -> None:
        for threads in (self._writer, self._readers):
            threads.shutdown(cancel_futures=True)

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[[Service], T]) -> T:
        """Work that has queued for too long is dropped, or each in turn would wait out a locked book."""
        latest = time.monotonic() + self._queue_seconds

        def in_time() -> T:
            if time.monotonic() > latest:
                raise BookError("the book is locked or busy; try again")
            return work(self.service)

        return await asyncio.get_running_loop().run_in_executor(threads, in_time)
