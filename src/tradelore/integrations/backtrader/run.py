"""One run of a strategy: whether it is real, and so which book, account and clock it has."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any

from tradelore.client.book import Book
from tradelore.core.domain.errors import BookError, InputError
from tradelore.core.domain.validation import Checked, Currency, Label
from tradelore.core.domain.values import UNKNOWN, Provenance
from tradelore.integrations.backtrader.feeds import time_of
from tradelore.integrations.bots.courier import BackgroundCourier, Courier
from tradelore.integrations.bots.log import logger
from tradelore.integrations.bots.scratch import Scratch

_DEADLINE_SECONDS = 2.0


class _Options(Checked):
    policy: Path | None = None
    account: Label | None = None
    currency: Currency = UNKNOWN


class Run:
    def __init__(self, strategy: Any, stated: Mapping[str, Any]) -> None:
        """Raises InputError for wrong options, before any order can be placed."""
        self.name, named = type(strategy).__name__, stated.get("book")
        source = f"{self.name}.tradelore"
        options = _Options.parse({key: each for key, each in stated.items() if key != "book"}, source=source)
        self.provenance = _provenance(strategy)
        self.is_backtest = self.provenance == "backtest"
        if not isinstance(named, Book) and (named is not None or not self.is_backtest):
            raise InputError(
                f"{source}, book: give tradelore.open(PATH) or tradelore.connect(URL); live trading needs one"
            )
        if named and options.policy:
            raise InputError(f"{source}, policy: is for a scratch book; a named book keeps its own")
        self._strategy = strategy
        self._scratch: Scratch | None = None
        if named is None:
            self._scratch = Scratch(options.policy or "default")
            named = self._scratch.book
        self.book: Book = named
        self.id = "bt" if self._scratch else token_hex(6)
        """backtrader numbers its orders from 1 in every process."""
        self.account, self.currency = self._account(options.account), options.currency
        self.courier = Courier(self.book) if self.is_backtest else BackgroundCourier(self.book)

    def now(self) -> datetime:
        """In a backtest it is the newest bar's time, which becomes the scratch book's too."""
        if not self.is_backtest:
            return datetime.now(UTC)
        now = time_of(max(data.datetime[0] for data in self._strategy.datas if len(data)))
        if self._scratch:
            self._scratch.set_time(now)
        return now

    def require_delivered(self) -> None:
        self.courier.require_delivered(_DEADLINE_SECONDS)

    def stop(self) -> Book | None:
        """The book, unless the strategy is about to be pickled or thrown away."""
        try:
            self.require_delivered()
        except BookError as error:
            logger.error("The run ended before the book had all of its fills: %s", error)
        if isinstance(self.courier, BackgroundCourier):
            self.courier.stop()
        if not self._strategy.cerebro._dooptimize:
            return self.book
        if self._scratch:
            with suppress(OSError):
                self._scratch.delete()
        return None

    def _account(self, stated: str | None) -> str:
        """Backtests in one book must not take each other's open positions for their own."""
        if self.is_backtest:
            return (stated or f"backtest-{self.name}") + ("" if self._scratch else f"-{self.id}")
        return (stated or "backtrader") + (f"-paper-{self.id}" if self.provenance == "paper" else "")


def _provenance(strategy: Any) -> Provenance:
    if not any(kind.__name__ == "BackBroker" for kind in type(strategy.broker).__mro__):
        return "reported"
    return "paper" if any(data.islive() for data in strategy.datas) else "backtest"
