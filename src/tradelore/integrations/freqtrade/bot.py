"""Puts the parts together: around the real book for a bot that trades, around a scratch one otherwise."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Protocol

from tradelore.core.domain.errors import BookError
from tradelore.integrations.bots.courier import BackgroundCourier, Courier
from tradelore.integrations.bots.log import BotLog, logger
from tradelore.integrations.bots.scratch import Scratch
from tradelore.integrations.freqtrade.candles import CandleFeed
from tradelore.integrations.freqtrade.desk import Desk
from tradelore.integrations.freqtrade.history import Backtest, Database
from tradelore.integrations.freqtrade.journal import Journal
from tradelore.integrations.freqtrade.options import Options
from tradelore.integrations.freqtrade.reports import Account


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


class _Backtesting:
    def __init__(self, strategy: Any, options: Options, log: BotLog) -> None:
        self._scratch = Scratch(options.backtest_policy)
        book, name = self._scratch.book, strategy.get_strategy_name()
        account = Account(options.account or f"backtest-{name}", "backtest")
        journal = Journal(Backtest(), Courier(book), account, name)
        self._desk = Desk(book, journal, log, account.name, options.deadline_seconds)

    def desk_at(self, now: datetime) -> Desk:
        self._scratch.set_time(now)
        return self._desk

    def tick(self, now: datetime) -> None:
        self.desk_at(now).tick(now, beat=False)

    def stop(self) -> None:
        self._scratch.delete()
