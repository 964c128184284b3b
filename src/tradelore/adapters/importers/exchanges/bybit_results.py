"""Bybit's Closed P&L: a row for each closing order, net of fees and funding, with no opening time."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from tradelore.adapters.importers.exchanges.bybit import ACCOUNT, mark_end
from tradelore.adapters.importers.exchanges.markets import Market, bybit_future
from tradelore.adapters.importers.exchanges.sheet import Layout, Row, Sheet, find_sheet, oldest_first
from tradelore.adapters.importers.identity import Occurrences, fingerprint
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.record import source_trade
from tradelore.adapters.importers.reading.table import Table
from tradelore.core.domain.fills import tidied
from tradelore.core.domain.history import History, SourceTrade
from tradelore.core.domain.values import Side, one_of

_EVERY = {
    "entry": "Entry Price",
    "price": "Exit Price|Filled Price",
    "pnl": "Closed P&L|Realized P&L",
    "time": "Trade Time|Filled/Settlement Time",
}
_COSTS = {"opening_fee": "Opening Fee", "fee": "Closing Fee", "funding": "Funding Fee"}
_OPTIONAL = {**_COSTS, "side": "Closing Direction|Trade Type", "exit": "Exit Type|Trade Type"}
_LAYOUTS = (
    Layout({**_EVERY, "symbol": "Contracts", "quantity": "Qty"}, _OPTIONAL),
    Layout({**_EVERY, "symbol": "Market", "quantity": "Order Quantity"}, _OPTIONAL),
)
_CLOSED: dict[str, Side] = {"sell": "long", "buy": "short", "close long": "long", "close short": "short"}
_parse_direction = one_of((*_CLOSED, "long", "short"))
_SAME_ENTRY = Decimal("5e-8")
"""The entry price of an inverse position moves in its last digit as the position is reduced."""
_BEYOND_COSTS = Decimal("0.01")


class _Close(NamedTuple):
    place: str
    market: Market
    side: Side
    quantity: Decimal
    entry: Decimal
    price: Decimal
    pnl: Decimal
    fees: Decimal | None
    at: datetime
    written_at: datetime
    is_liquidation: bool


def read_results(table: Table, options: Options) -> History | None:
    sheet = find_sheet(table, options, *_LAYOUTS)
    if sheet is None:
        return None
    history = History(sheet.source.name, "Bybit closed P&L", remarks=sheet.source.remarks)
    history.trades = _trades(sheet, options.account or ACCOUNT, history)
    return history


def _trades(sheet: Sheet, account: str, history: History) -> Iterator[SourceTrade]:
    closes = oldest_first([_close(sheet, row) for row in sheet.rows()], lambda each: each.at)
    seen = Occurrences()
    for parts in _positions(closes):
        first, market = parts[0], parts[0].market
        digest = fingerprint(market.symbol, first.quantity, first.pnl, f"{first.written_at:%Y%m%d%H%M}")
        quantity = sum(each.quantity for each in parts)
        worth = sum(_worth(market, each.quantity, each.price) for each in parts)
        fees = [each.fees for each in parts if each.fees is not None]
        fields = {
            "id": f"{digest}-{seen.next(digest)}",
            "account": account,
            "symbol": market.symbol,
            "side": first.side,
            "status": "closed",
            "closed_at": parts[-1].at,
            "entry_price": first.entry,
            "exit_price": first.price
            if len(parts) == 1
            else _mean_price(market, Decimal(quantity), Decimal(worth)),
            "quantity": quantity,
            "stake": tidied(_worth(market, Decimal(quantity), first.entry)),
            "fees": sum(fees) if len(fees) == len(parts) else None,
            "pnl": sum(each.pnl for each in parts),
            "currency": market.currency,
            "provenance": "imported",
            "notes": "Liquidated." if any(each.is_liquidation for each in parts) else None,
        }
        yield source_trade(sheet.source, first.place, fields)
    if closes:
        mark_end(history, account, closes[-1].at)


def _positions(closes: Sequence[_Close]) -> list[list[_Close]]:
    """Successive closes from one entry price are parts of one position."""
    positions: list[list[_Close]] = []
    latest: dict[tuple[Market, Side], list[_Close]] = {}
    for each in closes:
        parts = latest.get((each.market, each.side))
        if (
            not parts
            or parts[-1].is_liquidation
            or abs(parts[0].entry - each.entry) > _SAME_ENTRY * each.entry
        ):
            parts = latest[each.market, each.side] = []
            positions.append(parts)
        parts.append(each)
    return positions


def _close(sheet: Sheet, row: Row) -> _Close:
    market = row.required(bybit_future, "symbol")
    quantity, entry, price = (row.required(sheet.positive, name) for name in ("quantity", "entry", "price"))
    pnl = row.required(sheet.amount, "pnl")[0]
    costs = [cost[0] for name in _COSTS if (cost := row.optional(sheet.amount, name))]
    fees = sum(costs, Decimal(0)) if costs else None
    gross, stake = pnl + (fees or 0), _worth(market, quantity, entry)
    shown_side: Side = "long" if (price - entry) * gross >= 0 else "short"
    # `Trade Type` has been both the direction and the kind of exit. Long and short could be either side.
    is_direction = sheet.names.get("side") != sheet.names.get("exit")
    side = _CLOSED.get(row.optional(_parse_direction if is_direction else str.lower, "side") or "")
    if side is None and (price == entry or (fees is None and 0 < -gross < _BEYOND_COSTS * stake)):
        sheet.source.warn("The file names no side, and some rows moved too little to tell it for certain.")
    if side and side != shown_side and gross > _BEYOND_COSTS * stake:
        sheet.source.warn(
            "Some rows gained although the price moved against them. The direction column was read as "
            "the closing order's, so that a sell closed a long; check that the file was not edited."
        )
    kind = row.optional(str.lower, "exit") or ""
    is_liquidation = kind.startswith(("bust", "liquidat"))
    return _Close(
        row.place,
        market,
        side or shown_side,
        quantity,
        entry,
        price,
        pnl,
        fees,
        **sheet.times(row),
        is_liquidation=is_liquidation,
    )


def _worth(market: Market, quantity: Decimal, price: Decimal) -> Decimal:
    return quantity / price if market.contract == "inverse" else quantity * price


def _mean_price(market: Market, quantity: Decimal, worth: Decimal) -> Decimal:
    return tidied(quantity / worth if market.contract == "inverse" else worth / quantity)
