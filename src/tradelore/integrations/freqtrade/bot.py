"""Puts the parts together: around the real book for a bot that trades, around a scratch one otherwise."""

import weakref
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from typing import Any, Protocol

from tradelore.client.book import Book
from tradelore.client.policies import load_policy
from tradelore.core.domain.errors import BookError
from tradelore.core.domain.values import to_microseconds
from tradelore.core.operations.policies import ACTIVATE_POLICY
from tradelore.integrations.freqtrade.candles import CandleFeed
from tradelore.integrations.freqtrade.courier import BackgroundCourier, Courier
from tradelore.integrations.freqtrade.desk import Desk
from tradelore.integrations.freqtrade.history import Backtest, Database
from tradelore.integrations.freqtrade.journal import Journal
from tradelore.integrations.freqtrade.log import BotLog, logger
from tradelore.integrations.freqtrade.options import Options
from tradelore.integrations.freqtrade.reports import Account
from tradelore.service.books import scratch_book


class Bot(Protocol):
    def desk_at(self, now: datetime) -> Desk: ...

    def tick(self, now: datetime) -> None:
        """Called at the start of each loop, and so ahead of the exits."""

    def stop(self) -> None: ...


def is_trading(strategy: Any) -> bool:
    return strategy.config["runmode"] in ("live", "dry_run")


def start_bot(strategy: Any, log: BotLog) -> Bot:
    kind = _Trading if is_trading(strategy) else _Backtesting
    return kind(strategy, Options.of(strategy.config), log)


class _Trading:
    def __init__(self, strategy: Any, options: Options, log: BotLog) -> None:
        account = options.trading_account(strategy.config)
        self._deadline_seconds = options.deadline_seconds
        self._book, place = options.trading_book(strategy.config)
        self._outcomes, self._extras = BackgroundCourier(self._book), BackgroundCourier(self._book)
        history = Database(dry_run=strategy.config["dry_run"])
        journal = Journal(history, self._outcomes, account, strategy.get_strategy_name())
        self._desk = Desk(self._book, journal, log, account.name, options.deadline_seconds)
        self._candles = CandleFeed(strategy, self._extras) if options.send_candles else None
        logger.info("Entries are gated by the book at %s, as account %s.", place, account.name)

    def desk_at(self, now: datetime) -> Desk:
        return self._desk

    def tick(self, now: datetime) -> None:
        self._desk.tick(now, beat=True)
        if self._candles:
            self._candles.post_new()

    def stop(self) -> None:
        try:
            self._desk.tick(datetime.now(UTC), beat=False)
            with suppress(BookError):  # The next start records what is left.
                self._outcomes.require_delivered(self._deadline_seconds)
        finally:
            self._outcomes.stop()
            self._extras.stop()
            self._book.close()


class _Clock:
    microseconds = 0

    def __call__(self) -> int:
        return self.microseconds


class _Backtesting:
    def __init__(self, strategy: Any, options: Options, log: BotLog) -> None:
        policy = load_policy(options.backtest_policy)
        self._clock, cleanup = _Clock(), ExitStack()
        # freqtrade tells a strategy nothing when a backtest ends.
        self._delete_book = weakref.finalize(self, cleanup.close)
        service = cleanup.enter_context(scratch_book(self._clock))
        service.call(ACTIVATE_POLICY, ACTIVATE_POLICY.request(policy=policy))
        book, name = Book(service), strategy.get_strategy_name()
        account = Account(options.account or f"backtest-{name}", "backtest")
        journal = Journal(Backtest(), Courier(book), account, name)
        self._desk = Desk(book, journal, log, account.name, options.deadline_seconds)
        logger.info("Entries are gated by an empty scratch book, under policy %s.", policy.name)

    def desk_at(self, now: datetime) -> Desk:
        self._clock.microseconds = to_microseconds(now)
        return self._desk

    def tick(self, now: datetime) -> None:
        self.desk_at(now).tick(now, beat=False)

    def stop(self) -> None:
        self._delete_book()
