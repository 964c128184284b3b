"""The terminal's positions as trades, with the account and ids that its history report gives them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from typing import Any

from tradelore.adapters.brokers.mt5_terminal import Terminal
from tradelore.adapters.importers.metatrader.cells import CellReader
from tradelore.adapters.importers.metatrader.comments import signal_of
from tradelore.adapters.importers.metatrader.dump import deal_record, deals_by_position, named
from tradelore.adapters.importers.metatrader.listed import open_position
from tradelore.adapters.importers.metatrader.position import Position, folded_positions
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.source import Source
from tradelore.core.domain.history import SourceTrade
from tradelore.core.domain.trade import Trade
from tradelore.core.domain.values import UNLABELLED, parse_decimal
from tradelore.core.market.sessions import session_at

_CENT = Decimal("0.01")
_RATE_STEP = Decimal("0.02")
_ROUGHLY = Context(prec=4)


@dataclass(slots=True)
class Noted:
    """What open positions would otherwise restate every round."""

    point_values: dict[str, str]
    """By symbol. One follows exchange rates only in steps."""
    stopped: list[str]
    """Open trades whose stop was taken from the position, where it may since have been trailed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    deals: Sequence[Any]
    orders: Sequence[Any]
    held: Sequence[Any]
    """The open positions."""


class TradeReader:
    def __init__(
        self,
        source: Source,
        terminal: Terminal,
        options: Options,
        noted: Noted,
        follows_intent: Callable[[Trade], bool],
    ) -> None:
        self._source = source
        self._terminal = terminal
        self._noted = noted
        self._follows_intent = follows_intent
        self._cells = CellReader(source, (), options, None)
        self._common = {
            "account": options.account,
            "currency": terminal.currency.upper(),
            "provenance": "paper" if terminal.is_demo else "broker",
        }

    def trades(self, snapshot: Snapshot) -> list[SourceTrade]:
        held = {str(each.identifier): each for each in snapshot.held}
        orders = {str(order.ticket): order for order in snapshot.orders}
        self._note_point_values(snapshot.held)
        trades = [
            self._trade(position, orders.get(position.ticket), live)
            for position, live in self._positions(snapshot.deals, held)
        ]
        still_open = {each.trade.id for each in trades if not each.trade.is_finished}
        self._noted.stopped = sorted(still_open.intersection(self._noted.stopped))
        return trades

    def _positions(self, deals: Sequence[Any], held: Mapping[str, Any]) -> Iterator[tuple[Position, Any]]:
        """Each with the terminal's open position, if it is one."""
        records = [self._record(f"deal {deal.ticket}", deal) for deal in deals]
        unexplained = dict(held)
        for id, own in deals_by_position(records, self._cells).items():
            positions = list(folded_positions(own, id))
            if not positions or (id in held and positions[-1].opened_at is None):
                continue
            live = unexplained.pop(id, None)
            for position in positions:
                if position.closed_at:
                    yield position, None
                elif live:  # Without, it was opened after the list was read, and is the next round's.
                    yield position, live
        for id, live in unexplained.items():  # The broker has archived the deal that opened it.
            yield open_position(self._record(f"position {id}", live), self._cells, id), live

    def _trade(self, position: Position, order: Any, live: Any) -> SourceTrade:
        order_record = self._record(f"order {position.ticket}", order) if order else None
        signal = signal_of(position.record, order_record) if position.opened_at else None
        fields = self._common | {
            "stop_price": self._stop(position, order, live),
            "context": position.opened_at and session_at(position.opened_at),
        }
        found = position.trade(signal, fields | (self._size(position, live) if live else {}))
        if comment := position.record.values.get("Comment"):
            joined = replace(found.trade, intent_id=comment, signal=UNLABELLED)
            if self._follows_intent(joined):
                return found._replace(trade=joined)
        return found

    def _stop(self, position: Position, order: Any, live: Any) -> Decimal | None:
        """The opening order's, or else the first that the open position is seen with."""
        if order and order.sl:
            return position.entry_stop(parse_decimal(order.sl))
        if not (live and live.sl) or position.ticket in self._noted.stopped:
            return None
        self._noted.stopped.append(position.ticket)
        return position.entry_stop(parse_decimal(live.sl))

    def _size(self, position: Position, live: Any) -> dict[str, Any]:
        if value := self._noted.point_values.get(position.symbol):
            worth = parse_decimal(live.volume) * abs(parse_decimal(live.price_open)) * Decimal(value)
            return {"exposure": worth.quantize(_CENT)}
        self._source.warn(
            f"The terminal does not say what a lot of {position.symbol} is worth, so its exposure is unknown."
        )
        return {"quantity": None}  # Lots would be taken for units.

    def _note_point_values(self, held: Sequence[Any]) -> None:
        before, now = self._noted.point_values, {}
        for symbol, live in {each.symbol: each for each in held}.items():
            value, known = self._terminal.point_value(live), Decimal(before.get(symbol, 0))
            if value and abs(Decimal(value) - known) > known * _RATE_STEP:
                now[symbol] = f"{_ROUGHLY.create_decimal(value):f}"
            elif known:
                now[symbol] = before[symbol]
        self._noted.point_values = now

    def _record(self, place: str, item: Any) -> Record:
        fields = item._asdict()
        return deal_record(self._source, place, named({"price": fields.get("price_open"), **fields}))
