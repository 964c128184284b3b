"""Research shares its process and its threads with the gate, so only a little of it runs at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore

from tradelore.core.domain.errors import InputError

_running = BoundedSemaphore(2)


@contextmanager
def heavy_work() -> Iterator[None]:
    if not _running.acquire(blocking=False):
        raise InputError("two backtests or validations are running already; try again when one has ended")
    try:
        yield
    finally:
        _running.release()
