"""Takes over the two methods through which all of a strategy's orders pass, and three of its inner hooks."""

from collections.abc import Callable, Mapping
from inspect import signature
from types import MappingProxyType
from typing import Any

from tradelore.client.book import Book
from tradelore.core.domain.errors import InputError
from tradelore.integrations.backtrader.desk import Desk
from tradelore.integrations.backtrader.run import Run


class TradeloreGate:
    """Put it first among a strategy's bases, and every order that opens or enlarges needs the gate's leave.

        class Breakout(TradeloreGate, bt.Strategy):
            tradelore = {"policy": "loss-count", "currency": "USD"}

            def next(self):
                self.buy(signal="breakout", rationale="Above the 20-day high.", confidence=0.6)

    A refused entry is a rejected order. The strategy's own callbacks need not call `super()`.
    """

    tradelore: Mapping[str, Any] = MappingProxyType({})
    """`book`, `policy`, `account` and `currency`. It is read after the strategy's `__init__`."""
    tradelore_book: Book | None = None
    """The book in use. It can be read after the run too, unless that was one of an optimisation."""
    _tradelore_desk: Desk

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        ahead = cls.__mro__[: cls.__mro__.index(TradeloreGate)]
        if any("_addnotification" in vars(base) and not issubclass(base, TradeloreGate) for base in ahead):
            raise InputError(f"{cls.__name__}: put TradeloreGate first among its bases, or nothing is gated")

    def buy(self, *arguments: Any, **keywords: Any) -> Any:
        return self._tradelore_desk.place(
            1, _inherited(self).buy, _named(_inherited(self).buy, arguments, keywords)
        )

    def sell(self, *arguments: Any, **keywords: Any) -> Any:
        return self._tradelore_desk.place(
            -1, _inherited(self).sell, _named(_inherited(self).sell, arguments, keywords)
        )

    def cancel(self, order: Any) -> None:
        if not self._tradelore_desk.has_refused(order):
            self._tradelore_desk.cancelling(order)
            _inherited(self).cancel(order)

    def buy_bracket(self, *arguments: Any, **keywords: Any) -> Any:
        return _bracket(_inherited(self).buy_bracket, arguments, keywords)

    def sell_bracket(self, *arguments: Any, **keywords: Any) -> Any:
        return _bracket(_inherited(self).sell_bracket, arguments, keywords)

    def order_target_size(self, *arguments: Any, **keywords: Any) -> Any:
        return _inherited(self).order_target_size(*arguments, **keywords, _to_target=True)

    def order_target_value(self, *arguments: Any, **keywords: Any) -> Any:
        return _inherited(self).order_target_value(*arguments, **keywords, _to_target=True)

    def _start(self) -> None:
        run = Run(self, self.tradelore)
        self.tradelore_book, self._tradelore_desk = run.book, Desk(self, run)
        _inherited(self)._start()

    def _addnotification(self, order: Any, *arguments: Any, **keywords: Any) -> None:
        self._tradelore_desk.notified(order)
        _inherited(self)._addnotification(order, *arguments, **keywords)

    def _notify(self, *arguments: Any, **keywords: Any) -> None:
        if not (arguments or keywords):  # With quicknotify it is also called within a bar, for each order.
            self._tradelore_desk.bar_closed()
        _inherited(self)._notify(*arguments, **keywords)

    def _stop(self) -> None:
        try:
            _inherited(self)._stop()
        finally:
            self.tradelore_book = self._tradelore_desk.stop()
            del self._tradelore_desk  # An optimisation pickles its strategies.


def _inherited(strategy: TradeloreGate) -> Any:
    return super(TradeloreGate, strategy)


def _named(
    method: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> dict[str, Any]:
    if not arguments:
        return keywords
    return dict(**signature(method).bind_partial(*arguments).arguments, **keywords)


def _bracket(method: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Its stop defines the trade's 1 R."""
    given = _named(method, arguments, keywords)
    return method(**given | {"oargs": {"stop_price": given.get("stopprice"), **given.get("oargs", {})}})
