"""What a database row and a backtest's trade have in common, under the names of every version."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal, localcontext
from typing import Any, NamedTuple

from tradelore.adapters.importers.labels import signal_from
from tradelore.adapters.importers.reading.numbers import rounded
from tradelore.adapters.importers.reading.record import Record
from tradelore.core.domain.symbols import parse_symbol
from tradelore.core.domain.trade import direction
from tradelore.core.domain.values import (
    MONEY,
    UNKNOWN,
    UNLABELLED,
    Side,
    parse_currency,
    parse_decimal,
    parse_positive,
    parse_time,
    shown,
)

COLUMNS = (
    *("pair", "is_short", "enter_tag", "buy_tag", "strategy", "stake_currency", "leverage"),
    *("open_date", "open_rate", "amount", "stake_amount", "fee_open", "initial_stop_loss"),
    *("close_date", "close_rate", "close_profit", "close_profit_abs", "fee_close", "funding_fees"),
    *("realized_profit", "exit_reason", "sell_reason"),
)

_FLAGS = {"0": False, "false": False, "1": True, "true": True}


class Fill(NamedTuple):
    is_buy: bool
    amount: Decimal
    price: Decimal


class _Leg(NamedTuple):
    """All of a trade's entries, or all of its exits."""

    amount: Decimal
    price: Decimal

    @property
    def value(self) -> Decimal:
        return self.amount * self.price


def parse_flag(value: object) -> bool:
    flag = _FLAGS.get(str(value).lower())
    if flag is None:
        raise ValueError(f"{shown(value)} is neither true nor false; export the file again")
    return flag


def trade_fields(record: Record, fills: Sequence[Fill], *, is_open: bool) -> dict[str, Any]:
    """The fields of a Trade, apart from its id, account and provenance."""
    with localcontext(MONEY):
        side = side_of(record)
        symbol = record.required(parse_symbol, "pair")
        opened_at = record.required(parse_time, "open_date")
        entries = [fill for fill in fills if fill.is_buy == (side == "long")]
        exits = [fill for fill in fills if fill.is_buy != (side == "long")]
        leverage = record.optional(parse_positive, "leverage") or Decimal(1)
        entry = _Leg(record.required(parse_positive, "amount"), record.required(parse_positive, "open_rate"))
        stake = record.optional(parse_positive, "stake_amount")
        # After a partial exit, a trade's own amount, stake and rates describe only what was left.
        in_parts = len(exits) > (0 if is_open else 1)
        if in_parts and entries:
            entry, stake = _total(entries), None
        fields = {
            "symbol": symbol,
            "side": side,
            "signal": signal_of(record),
            "opened_at": opened_at,
            "entry_price": entry.price,
            "stop_price": _stop(record, side, entry.price),
            "quantity": entry.amount,
            "stake": stake or rounded(entry.value / leverage),
            "leverage": leverage,
            "currency": record.optional(parse_currency, "stake_currency") or _settlement_currency(symbol),
        }
        if is_open:
            realised = record.optional(parse_decimal, "realized_profit")
            if not (realised or exits):
                return fields | {"status": "open"}
            return fields | {"status": "partial", "pnl": realised and rounded(realised)}
        price = _total(exits).price if in_parts else record.required(parse_positive, "close_rate")
        outcome = _outcome(record, side, entry, _Leg(entry.amount, price), leverage)
        return fields | outcome | {"closed_at": _closing_time(record, opened_at)}


def _outcome(record: Record, side: Side, entry: _Leg, exit: _Leg, leverage: Decimal) -> dict[str, Any]:
    fees = _fees(record, entry, exit)
    pnl = record.optional(parse_decimal, "close_profit_abs", "profit_abs")
    if pnl is None:  # Databases from before 2020 store only the ratio.
        if fees is None or "close_profit" not in record.values:
            raise record.source.error("is missing; export the file again", record.place, "profit_abs")
        pnl = direction(side) * (exit.value - entry.value) - fees
    ratio = record.optional(parse_decimal, "close_profit", "profit_ratio", "profit_percent")
    reason = record.optional(signal_from, "exit_reason", "sell_reason")
    return {
        "exit_price": exit.price,
        "fees": fees,
        "pnl": rounded(pnl),
        # freqtrade's ratio is to the stake, so leverage multiplies it.
        "net_return": float(ratio / leverage if ratio and ratio * pnl > 0 else pnl / entry.value),
        "notes": reason and f"Exit: {reason}",
    }


def _fees(record: Record, entry: _Leg, exit: _Leg) -> Decimal | None:
    """From the rates, since the stated costs may be in a third currency. Funding received is positive."""
    opening, closing = (record.optional(parse_decimal, name) for name in ("fee_open", "fee_close"))
    funding = record.optional(parse_decimal, "funding_fees") or 0
    if opening is None or closing is None:
        return None
    return rounded(entry.value * opening + exit.value * closing - funding)


def _closing_time(record: Record, opened_at: datetime) -> datetime:
    closed_at = record.required(parse_time, "close_date")
    # A live bot stamps the open by its own clock and the close by the exchange's, in whole seconds on some.
    if 0 < (opened_at - closed_at).total_seconds() < 1:
        return opened_at
    if closed_at < opened_at:
        problem = f"{closed_at.isoformat()} is before open_date {opened_at.isoformat()}; correct one of them"
        raise record.source.error(problem, record.place, "close_date")
    return closed_at


def side_of(record: Record) -> Side:
    return "short" if record.optional(parse_flag, "is_short") else "long"


def signal_of(record: Record) -> str:
    names = ("enter_tag", "buy_tag", "strategy")
    return next(filter(None, (record.optional(signal_from, name) for name in names)), UNLABELLED)


def _stop(record: Record, side: Side, entry_price: Decimal) -> Decimal | None:
    stop = record.optional(parse_decimal, "initial_stop_loss", "initial_stop_loss_abs")
    return stop if stop and stop > 0 and direction(side) * (entry_price - stop) > 0 else None


def _settlement_currency(pair: str) -> str:
    """USDT for both `BTC/USDT` and `BTC/USD:USDT-260327`."""
    try:
        return parse_currency(pair.partition("/")[2].rpartition(":")[2].partition("-")[0])
    except ValueError:
        return UNKNOWN


def _total(fills: Sequence[Fill]) -> _Leg:
    amount = sum((fill.amount for fill in fills), Decimal(0))
    return _Leg(amount, rounded(sum(fill.amount * fill.price for fill in fills) / amount))
