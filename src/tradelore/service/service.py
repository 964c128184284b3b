"""Runs operations on one book. It owns the transactions and the clock."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from decimal import localcontext
from typing import Any

from tradelore.core.domain.values import MONEY
from tradelore.core.operations.operation import Operation, Q, R
from tradelore.service import configuration, exits, fills, gate, queries, recall, trades
from tradelore.service.work import Work
from tradelore.store.contract import Session, Store

Clock = Callable[[], int]
"""Gives microseconds since the epoch."""

HANDLERS: dict[Operation[Any, Any], Callable[[Work, Any], Any]] = {
    operation: handler
    for topic in (gate, recall, trades, exits, fills, queries, configuration)
    for operation, handler in topic.HANDLERS.items()
}


def wall_clock() -> int:
    return time.time_ns() // 1000


class Service:
    def __init__(self, store: Store, *, actor: str, clock: Clock = wall_clock) -> None:
        self.store = store
        self.actor = actor
        self.clock = clock

    def call(self, operation: Operation[Q, R], request: Q) -> R:
        with self.writing() if operation.writes else self.reading() as work:
            reply: R = HANDLERS[operation](work, request)
            return reply

    def reading(self) -> AbstractContextManager[Work]:
        return self._work(self.store.read())

    def writing(self) -> AbstractContextManager[Work]:
        return self._work(self.store.write())

    def close(self) -> None:
        self.store.close()

    @contextmanager
    def _work(self, transaction: AbstractContextManager[Session]) -> Iterator[Work]:
        with localcontext(MONEY), transaction as session:
            yield Work(session, self.actor, self.clock())
