"""A callback's arguments as an entry that the gate can be asked about."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from tradelore.adapters.importers.freqtrade.fields import side_of, signal_of
from tradelore.adapters.importers.freqtrade.names import trade_id
from tradelore.core.domain.trade import direction
from tradelore.core.domain.values import Side
from tradelore.core.gate.limits import MAX_RESERVATION_SECONDS
from tradelore.integrations.freqtrade.candles import newest_time
from tradelore.integrations.freqtrade.reports import record_of, tag_record

_RAISED_WITHIN = 1.3
"""freqtrade raises a stake to the venue's minimum if it is this close, and drops it otherwise."""
_CANCEL_SECONDS = 120
"""The time that freqtrade may need to notice that an order has timed out."""
_ALWAYS_EXIT = -1


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    strategy: Any
    at: datetime
    candle: datetime | None
    """The signal candle: the newest that had closed."""
    pair: str
    side: Side
    signal: str
    stake: float
    min_stake: float | None
    leverage: float
    price: float
    adds_to: str | None = None
    known_orders: frozenset[str] = frozenset()
    """The orders that the trade had before this add."""

    @property
    def key(self) -> tuple[str, Side, str, str | None]:
        return self.pair, self.side, self.signal, self.adds_to

    @property
    def words(self) -> str:
        return f"{'an add to ' if self.adds_to else ''}{self.pair} {self.side} ({self.signal})"

    def terms(self) -> dict[str, Any]:
        """The arguments of `Book.gate`, apart from the regime."""
        strategy = self.strategy
        return {
            "symbol": self.pair,
            "side": self.side,
            "signal": self.signal,
            "stake": self.stake,
            "min_stake": self.min_stake,
            "leverage": self.leverage,
            "currency": strategy.config["stake_currency"],
            "adds_to": self.adds_to,
            "reserve_seconds": _resting_seconds(strategy),
            "entry_price": self.price,
            **({} if self.adds_to else self._planned_exit()),
        }

    def _planned_exit(self) -> dict[str, Any]:
        """What lets a blocked entry be followed as a shadow. Exit signals cannot be foreseen."""
        strategy, roi = self.strategy, self.strategy.minimal_roi
        fee = strategy.config.get("fee")
        limit_minutes = min((minutes for minutes in roi if roi[minutes] == _ALWAYS_EXIT), default=0)
        return {
            "stop_price": self._price_at(-abs(strategy.stoploss)),
            "target_price": self._price_at(max(roi.get(0, 0), 0)),
            "hold_seconds": limit_minutes * 60 or None,
            "fee_rate": (strategy.dp.market(self.pair) or {}).get("taker") if fee is None else fee,
        }

    def _price_at(self, return_on_stake: float) -> float | None:
        price = self.price * (1 + direction(self.side) * return_on_stake / self.leverage)
        return price if price > 0 and price != self.price else None


def new_position(strategy: Any, wanted: float | None, given: Mapping[str, Any]) -> Entry | None:
    """None if freqtrade would not place the order anyway."""
    stake = _placeable(wanted, given["min_stake"], given["max_stake"])
    if stake is None:
        return None
    return Entry(
        strategy=strategy,
        at=given["current_time"],
        candle=newest_time(strategy, given["pair"]),
        pair=given["pair"],
        side=given["side"],
        signal=signal_of(tag_record(given["entry_tag"], strategy.get_strategy_name())),
        stake=stake,
        min_stake=given["min_stake"] or None,
        leverage=given["leverage"],
        price=given["current_rate"],
    )


def position_add(
    strategy: Any, wanted: float, given: Mapping[str, Any], *, is_backtest: bool
) -> Entry | None:
    """An add goes under its trade's signal, where the outcome will be remembered."""
    trade = given["trade"]
    # Only a backtest gives this callback a minimum that ignores leverage.
    least = (given["min_stake"] or 0) / (trade.leverage if is_backtest else 1)
    stake = _placeable(wanted, least, given["max_stake"])
    if stake is None or -1 < strategy.max_entry_position_adjustment < trade.nr_of_successful_entries:
        return None
    record = record_of(trade, strategy.get_strategy_name())
    return Entry(
        strategy=strategy,
        at=given["current_time"],
        candle=newest_time(strategy, trade.pair),
        pair=trade.pair,
        side=side_of(record),
        signal=signal_of(record),
        stake=stake,
        min_stake=least or None,
        leverage=trade.leverage,
        price=given["current_entry_rate"],
        adds_to=trade_id(record),
        known_orders=frozenset(order.order_id for order in trade.orders),
    )


def _placeable(wanted: float | None, least: float | None, most: float) -> float | None:
    """The stake as freqtrade would bound it, so that the gate judges the order that would go out."""
    least = least or 0
    if wanted is None or not wanted > 0 or wanted * _RAISED_WITHIN < least or most < least or most <= 0:
        return None
    return float(min(max(wanted, least), most))


def _resting_seconds(strategy: Any) -> int | None:
    if strategy.order_types["entry"] == "market":
        return None
    timeout = strategy.config.get("unfilledtimeout", {})
    if timeout.get("entry") is None:
        return MAX_RESERVATION_SECONDS
    seconds = int(timeout["entry"] * (1 if timeout.get("unit") == "seconds" else 60))
    return min(seconds + _CANCEL_SECONDS, MAX_RESERVATION_SECONDS)
