"""The callbacks that freqtrade sees. Each runs the strategy's own, and the gate around it.

They are attributes of the instance, so no class can override them and no `super()` call reaches them twice.
freqtrade takes an exception in an entry callback for permission, so none leaves here. No exit callback
is wrapped, and a partial exit passes through before the gate is looked at.
An order of `tradelore run` has met the gate already: it is only kept from growing.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from inspect import getattr_static
from typing import Any

from tradelore.adapters.importers.freqtrade.names import LOOP_TAG, is_loop_tag
from tradelore.core.domain.errors import InputError
from tradelore.integrations.bots.log import BotLog
from tradelore.integrations.freqtrade.bot import Bot, is_trading, start_bot
from tradelore.integrations.freqtrade.entries import new_position, position_add

_NAMES = (
    "bot_loop_start",
    "custom_stake_amount",
    "confirm_trade_entry",
    "adjust_trade_position",
    "ft_bot_cleanup",
)


class _Thread(threading.local):
    is_in_strategy = False


_thread = _Thread()


def attach(strategy: Any) -> "Hooks":
    hooks = Hooks(strategy)
    vars(strategy).update({name: getattr(hooks, name) for name in _NAMES})
    return hooks


def detach(strategy: Any) -> None:
    for name in _NAMES:
        vars(strategy).pop(name, None)


def _for_freqtrade(hook: Callable[..., Any]) -> Callable[..., Any]:
    """A strategy that calls its own callback, as in sizing an add, gets its own answer."""

    @wraps(hook)
    def call(self: "Hooks", *positional: Any, **given: Any) -> Any:
        if _thread.is_in_strategy:
            return self.own(hook.__name__, *positional, **given)
        return hook(self, *positional, **given)

    return call


def _is_loop_order(given: dict[str, Any]) -> bool:
    """It comes through the API, on another thread. A strategy cannot skip the gate by borrowing the tag."""
    is_tagged = is_loop_tag(given["entry_tag"])
    if is_tagged and threading.current_thread() is threading.main_thread():
        raise InputError(f"tags that start with {LOOP_TAG} are for `tradelore run`; rename the strategy's")
    return is_tagged


class Hooks:
    def __init__(self, strategy: Any) -> None:
        self._strategy = strategy
        self._bot: Bot | None = None
        self._loop_time: Any = None
        self._starting = threading.Lock()
        self.log = BotLog()

    def __reduce__(self) -> tuple[Any, ...]:
        """Hyperopt copies the strategy into other processes, where it starts afresh."""
        return type(self), (self._strategy,)

    def own(self, name: str, /, *positional: Any, **given: Any) -> Any:
        """Call the strategy's own callback."""
        kind = type(self._strategy)
        was_in_strategy = _thread.is_in_strategy
        _thread.is_in_strategy = name != "bot_loop_start"  # An entry forced from there must meet the gate.
        try:
            return getattr_static(kind, name).__get__(self._strategy, kind)(*positional, **given)
        finally:
            _thread.is_in_strategy = was_in_strategy

    @_for_freqtrade
    def bot_loop_start(self, **given: Any) -> None:
        with self._closed_on_error():
            now = given["current_time"]
            # A hyperopt epoch reuses the strategy. All that shows is that time starts again.
            if self._loop_time and now <= self._loop_time and not is_trading(self._strategy):
                self._stop()
            self._loop_time = now
            self._started().tick(now)
        self.own("bot_loop_start", **given)

    @_for_freqtrade
    def custom_stake_amount(self, **given: Any) -> float:
        with self._closed_on_error():
            if _is_loop_order(given):
                stake = min(self.own("custom_stake_amount", **given) or 0, given["proposed_stake"])
                return float(
                    stake if stake >= (given["min_stake"] or 0) else 0
                )  # Or freqtrade would raise it.
            desk = self._started().desk_at(given["current_time"])
            desk.withdraw_offer()
            if entry := new_position(self._strategy, self.own("custom_stake_amount", **given), given):
                return desk.offer(entry)
        return 0.0

    @_for_freqtrade
    def confirm_trade_entry(self, **given: Any) -> bool:
        with self._closed_on_error():
            if _is_loop_order(given):
                return bool(self.own("confirm_trade_entry", **given))
            desk = self._started().desk_at(given["current_time"])
            if self.own("confirm_trade_entry", **given):
                value = given["amount"] * given["rate"]
                return desk.confirm(given["pair"], given["side"], value, given["current_time"])
        return False

    @_for_freqtrade
    def adjust_trade_position(self, **given: Any) -> Any:
        answer = self.own("adjust_trade_position", **given)
        stake, *tag = answer if isinstance(answer, tuple) and answer else (answer,)
        if stake is None or not stake > 0:
            return answer
        if is_loop_tag(given["trade"].enter_tag):
            return None
        with self._closed_on_error():
            entry = position_add(self._strategy, stake, given, is_backtest=not is_trading(self._strategy))
            if entry and (granted := self._started().desk_at(entry.at).add(entry)):
                return (granted, *tag)
        return None

    @_for_freqtrade
    def ft_bot_cleanup(self) -> None:
        with self._closed_on_error():
            self._stop()
        self.own("ft_bot_cleanup")

    def _started(self) -> Bot:
        """Tried again at every call. To raise at start-up instead would stop the bot, and so its exits."""
        with self._starting:
            if self._bot is None:
                self._bot = start_bot(self._strategy, self.log)
            return self._bot

    def _stop(self) -> None:
        bot, self._bot = self._bot, None
        if bot:
            bot.stop()

    @contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 - Whatever went wrong, the entry is refused.
            self.log.fault(error)
