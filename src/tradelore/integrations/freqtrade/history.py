"""Where freqtrade keeps its trades: in a database when it trades, and in lists when it backtests."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

from tradelore.adapters.importers.freqtrade.names import is_dry_run_order, is_loop_tag

_INTENTS_KEY = "tradelore_intents"
_OVERLAP = timedelta(minutes=5)


class History(Protocol):
    def changing(self, followed: Collection[int]) -> list[Any]:
        """The open trades, the followed ones that still exist, and all that are new since the last call."""

    def is_known(self, exited_at: datetime, now: datetime) -> bool: ...

    def intents(self, trade: Any) -> dict[str, str]: ...

    def keep_intents(self, trade: Any, intents: dict[str, str]) -> None: ...

    def disconnect(self) -> None:
        """This thread will read no more."""


class Database:
    def __init__(self, *, dry_run: bool) -> None:
        self._dry_run = dry_run
        self._since: datetime | None = None

    def changing(self, followed: Collection[int]) -> list[Any]:
        from freqtrade.persistence import Trade

        now, filters = datetime.now(UTC), []
        if self._since:
            filters.append(Trade.is_open.is_(True) | Trade.id.in_(followed) | (Trade.open_date > self._since))
        trades = Trade.get_trades(filters).all()
        self._since = now - _OVERLAP
        return [
            trade for trade in trades if not (is_loop_tag(trade.enter_tag) or self._is_of_other_mode(trade))
        ]

    def is_known(self, exited_at: datetime, now: datetime) -> bool:
        return True

    def intents(self, trade: Any) -> dict[str, str]:
        return dict(trade.get_custom_data(_INTENTS_KEY, {}))

    def keep_intents(self, trade: Any, intents: dict[str, str]) -> None:
        """An order may rest, or the book be away, until after a restart."""
        trade.set_custom_data(_INTENTS_KEY, intents)

    def disconnect(self) -> None:
        from freqtrade.persistence import Trade
        from freqtrade.persistence.custom_data import _CustomData

        Trade.session.remove()
        _CustomData.session.remove()

    def _is_of_other_mode(self, trade: Any) -> bool:
        """A database that was kept on going live holds paper trades, which must not pass for real ones."""
        return bool(trade.orders) and is_dry_run_order(trade.orders[0].order_id) != self._dry_run


class Backtest:
    def __init__(self) -> None:
        self._read = 0
        self._closed: list[Any] = []

    def changing(self, followed: Collection[int]) -> list[Any]:
        from freqtrade.persistence import LocalTrade

        new = LocalTrade.bt_trades[self._read :]
        self._read += len(new)
        self._closed = [trade for trade in self._closed if trade.id in followed] + new
        return [*self._closed, *LocalTrade.bt_trades_open]

    def is_known(self, exited_at: datetime, now: datetime) -> bool:
        """An exit is dated at its candle's start but decided on the whole candle, one pair after another."""
        return exited_at < now

    def intents(self, trade: Any) -> dict[str, str]:
        return {}

    def keep_intents(self, trade: Any, intents: dict[str, str]) -> None:
        """A backtest is never restarted."""

    def disconnect(self) -> None:
        """A backtest has no database."""
