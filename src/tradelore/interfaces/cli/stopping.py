"""Ending a command that runs until it is interrupted."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stopping() -> Iterator[threading.Event]:
    """The first signal lets the work in hand finish. A second one meets the usual handler."""
    stopped = threading.Event()
    usual = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def stop(*_: object) -> None:
        restore()
        threading.Thread(target=stopped.set).start()  # The interrupted code may hold the event's lock.

    for number in usual:
        signal.signal(number, stop)
    try:
        yield stopped
    finally:
        restore()
