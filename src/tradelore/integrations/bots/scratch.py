"""An empty book for one backtest, which tells the time by the backtest's bars."""

import weakref
from contextlib import ExitStack
from datetime import datetime
from os import PathLike

from tradelore.client.book import Book
from tradelore.client.policies import load_policy
from tradelore.core.domain.values import EPOCH
from tradelore.core.operations.policies import ACTIVATE_POLICY
from tradelore.integrations.bots.log import logger
from tradelore.service.books import SetClock, scratch_book


class Scratch:
    def __init__(self, policy: str | PathLike[str]) -> None:
        loaded = load_policy(policy)
        self._clock, cleanup = SetClock(EPOCH), ExitStack()
        service = cleanup.enter_context(scratch_book(self._clock))
        self.book = Book(service)
        # A backtest may end without a word, and its book may be read afterwards.
        self.delete = weakref.finalize(self.book, cleanup.close)
        service.call(ACTIVATE_POLICY, ACTIVATE_POLICY.request(policy=loaded))
        logger.info("Entries are gated by an empty scratch book, under policy %s.", loaded.name)

    def set_time(self, now: datetime) -> None:
        self._clock.set(now)
