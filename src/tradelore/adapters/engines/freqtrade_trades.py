"""A bot's trades as its API lists them, and each as a holding, with the figures that an import would give."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, RootModel

from tradelore.adapters.engines.freqtrade_api import Api, Reply, UnfitError
from tradelore.adapters.importers.freqtrade.fields import Fill, trade_fields
from tradelore.adapters.importers.labels import signal_from
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.source import Source
from tradelore.core.domain.errors import BrokerError, InputError
from tradelore.core.domain.validation import Amount
from tradelore.core.domain.values import MONEY, UNKNOWN, parse_time
from tradelore.core.loop.orders import Entry, Holding, Outcome

_CLOCK_ERROR = timedelta(hours=1)
"""How far the bot's clock, or its exchange's, may be behind ours."""
_PAGE_SIZES = (20, *[500] * 100)
_SOURCE = Source(Path("freqtrade"), 0, "plain")

_Moment = Annotated[datetime, AfterValidator(lambda moment: parse_time(moment))]
"""Sent as milliseconds."""


class _Order(Reply):
    ft_order_side: str
    order_type: str | None
    is_open: bool
    filled: Amount | None
    safe_price: Amount


class BotTrade(Reply):
    trade_id: int
    pair: str
    enter_tag: str | None
    is_open: bool
    is_short: bool
    amount: Amount
    stake_amount: Amount
    leverage: Amount | None
    open_rate: Amount
    open_timestamp: _Moment
    open_fill_timestamp: _Moment | None
    close_rate: Amount | None
    close_timestamp: _Moment | None
    close_profit_abs: Amount | None
    fee_open: Amount | None
    fee_close: Amount | None
    funding_fees: Amount | None
    exit_reason: str | None
    orders: list[_Order]

    @property
    def is_leaving(self) -> bool:
        """A limit order does not count, since it may rest while the price runs away."""
        exit_side = "buy" if self.is_short else "sell"
        return any(
            order.is_open and (order.ft_order_side, order.order_type) == (exit_side, "market")
            for order in self.orders
        )

    def holding(self) -> Holding:
        if not self.amount:  # freqtrade counts an entry's fills once the order has ended.
            return Holding("pending" if self.is_open else "gone")
        if not self.is_open and not (self.close_rate and self.close_timestamp):
            return Holding("gone")
        fields = self._fields()
        entry = Entry(
            at=self.open_fill_timestamp or self.open_timestamp,
            price=fields["entry_price"],
            quantity=fields["quantity"],
            stake=MONEY.multiply(fields["stake"], fields["leverage"]),
        )
        if self.is_open:
            return Holding("open", entry)
        outcome = Outcome(
            at=max(fields["closed_at"], entry.at),
            price=fields["exit_price"],
            fees=fields["fees"],
            pnl=fields["pnl"],
            cause=signal_from(self.exit_reason or "") or UNKNOWN,
        )
        return Holding("closed", entry, outcome)

    def _fields(self) -> dict[str, Any]:
        # The opening is stamped by the bot's clock and the close by the exchange's.
        times = {
            "open_date": self.open_timestamp,
            "close_date": self.close_timestamp and max(self.close_timestamp, self.open_timestamp),
        }
        record = Record(_SOURCE, f"trade {self.trade_id}", dict(self) | times)
        fills = [
            Fill(self._is_buy(order), order.filled, order.safe_price)
            for order in self.orders
            if order.filled and not order.is_open
        ]
        try:
            return trade_fields(record, fills, is_open=self.is_open)
        except InputError:
            raise BrokerError(
                f"freqtrade's trade {self.trade_id} lacks a price or a result; reload it in the bot"
            ) from None

    def _is_buy(self, order: _Order) -> bool:
        return self.is_short if order.ft_order_side == "stoploss" else order.ft_order_side == "buy"


class _Open(RootModel[list[BotTrade]]):
    pass


class _Page(Reply):
    trades: list[BotTrade]


def trades_since(api: Api, since: datetime) -> Iterator[BotTrade]:
    """Every trade that was opened since then, and some more. Pages are fetched only as they are needed.

    The open ones come first, so a trade that closes meanwhile is seen twice rather than never.
    """
    yield from api.get("/status", _Open).root
    offset = 0
    for size in _PAGE_SIZES:
        trades = api.get(f"/trades?order_by_id=false&limit={size}&offset={offset}", _Page).trades
        times = [trade.close_timestamp for trade in trades if trade.close_timestamp]
        if times != sorted(times, reverse=True):
            raise UnfitError(f"{api.name} cannot list its newest trades first; upgrade freqtrade")
        yield from trades
        if len(trades) < size or (times and times[-1] < since - _CLOCK_ERROR):
            return
        offset += size
    raise BrokerError(f"{api.name} has closed more than {offset:,} trades since {since:%Y-%m-%d}")
