"""Binance's trade histories: spot and margin, and USD-M and COIN-M futures."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial

from tradelore.adapters.importers.exchanges.executions import Execution
from tradelore.adapters.importers.exchanges.markets import Market, binance_future, spot_pair
from tradelore.adapters.importers.exchanges.positions import settle_closes
from tradelore.adapters.importers.exchanges.sheet import (
    Layout,
    Row,
    Sheet,
    find_sheet,
    not_negative,
    oldest_first,
    parse_way,
    source_fills,
    split_asset,
    zone_in,
)
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.table import Table
from tradelore.core.domain.history import History
from tradelore.core.domain.values import Side, one_of, shown
from tradelore.core.domain.wording import count

ACCOUNTS = {"spot": "binance", "linear": "binanceusdm", "inverse": "binancecoinm"}
"""By kind of contract. They are ccxt's names for the three wallets, under which a sync files them too."""

_EVERY = {"time": "Date|Time|时间|日期", "side": "Side|Type|方向|类型", "price": "Price|价格"}
_FEE_COIN = "Fee Coin|Fee Asset|手续费结算币种|手续费币种"
_PAIR = {**_EVERY, "symbol": "Pair|Market|交易对|市场", "fee": "Fee|手续费"}
_SPOT = (
    Layout({**_PAIR, "quantity": "Executed|已执行", "total": "Amount|金额"}, {"fee_coin": _FEE_COIN}),
    Layout(
        {**_PAIR, "quantity": "Amount|数量", "total": "Total|成交额", "fee_coin": _FEE_COIN},
        {"quote": "Quote Asset"},
    ),
)
_FUTURES = Layout(
    {
        **_EVERY,
        "symbol": "Symbol|合约",
        "quantity": "Quantity|数量|成交量",
        "pnl": "Realized Profit|已实现盈亏",
    },
    {"fee": "Fee|手续费", "fee_coin": _FEE_COIN, "hedge": "Position Side", "trade": "Trade ID"},
)
_TOTAL_SLACK = Decimal("0.01")
_parse_hedge = one_of(("long", "short", "both"))


def read_spot(table: Table, options: Options) -> History | None:
    return _history(find_sheet(table, options, *_SPOT), options, "Binance spot trade history", _spot)


def read_futures(table: Table, options: Options) -> History | None:
    return _history(find_sheet(table, options, _FUTURES), options, "Binance futures trade history", _futures)


def _history(
    sheet: Sheet | None, options: Options, format: str, read: Callable[[Sheet, Options], list[Execution]]
) -> History | None:
    if sheet is None:
        return None
    source, zone = sheet.source, options.timezone
    if not (sheet.zone or zone) and (zone := zone_in(source.name)):
        source.assume(f"Times were read as {zone}, which the file's name gives; if not, give --timezone.")
    sheet.read_times(short_years=True, timezone=zone)
    fills = source_fills(source, partial(read, sheet, options))
    return History(source.name, format, remarks=source.remarks, fills=fills)


def _spot(sheet: Sheet, options: Options) -> list[Execution]:
    executions = []
    for row, each in _executions(sheet, options, partial(_spot_market, sheet)):
        row.required(partial(_check_total, sheet, each), "total")
        executions.append(each)
    return oldest_first(executions, lambda each: each.at)


def _spot_market(sheet: Sheet, row: Row) -> Market:
    quote = row.optional(str.upper, "quote") or row.required(split_asset, "total")[1]
    return row.required(lambda name: spot_pair(name, quote), "symbol")


def _check_total(sheet: Sheet, each: Execution, cell: str) -> Decimal:
    """`Amount` is the base in one header and the quote in another, and this tells a mix-up."""
    total = sheet.amount(cell)[0]
    if abs(total - each.quantity * each.price) > _TOTAL_SLACK * total + Decimal("1e-8"):
        raise ValueError(f"{shown(cell)} is not the price times the quantity; export the file again")
    return total


def _futures(sheet: Sheet, options: Options) -> list[Execution]:
    if "fee" not in sheet.names:
        sheet.source.warn("The file has no fees, so its results are gross.")
    rows = []
    for row, each in _executions(sheet, options, lambda row: row.required(binance_future, "symbol")):
        each.gross_pnl = row.required(sheet.amount, "pnl")[0]
        if each.market.contract == "inverse" and each.quantity % 1:
            problem = "is not a whole number of contracts; export COIN-M with its unit set to Cont"
            raise sheet.source.error(problem, row.place, sheet.names["quantity"])
        trade = row.optional(str, "trade") or ""
        rows.append((each, row.optional(_parse_hedge, "hedge"), int(trade) if _is_id(trade) else None))
    rows = oldest_first(rows, lambda row: row[0].at)
    if all(trade is not None for _, _, trade in rows):
        rows.sort(key=lambda row: (row[0].at, row[2]))
    unsettled = defaultdict(list)
    for each, hedge, _ in rows:
        if hedge in ("long", "short"):
            side: Side = "long" if hedge == "long" else "short"
            each.belongs_to(side)
        else:
            unsettled[each.market.symbol].append(each)
    for symbol, some in unsettled.items():
        reading = settle_closes(some, may_hedge="hedge" not in sheet.names)
        if reading.is_hedged:
            sheet.source.warn(f"{symbol} was read as traded in hedge mode, which its realised profits show.")
        if reading.unexplained:
            sheet.source.warn(
                f"The realised profit of {count(reading.unexplained, 'fill')} of {symbol} does not follow "
                "from the rows before, so rows may be missing. Binance's figures are used."
            )
    return [each for each, _, _ in rows]


def _is_id(cell: str) -> bool:
    return cell.isascii() and cell.isdigit() and len(cell) < 20


def _executions(
    sheet: Sheet, options: Options, market_of: Callable[[Row], Market]
) -> Iterator[tuple[Row, Execution]]:
    for row in sheet.rows():
        market = market_of(row)
        row.required(_require_seconds, "time")
        quantity = row.required(partial(_quantity, sheet, market), "quantity")
        if not quantity:
            sheet.source.skip("rows of no quantity")
            continue
        amount = partial(_amount, sheet, market)
        fee, coin = row.required(amount, "fee") if "fee" in sheet.names else (None, None)
        coin = coin or row.optional(market.coin, "fee_coin")
        if fee and not coin:
            sheet.source.warn("Fees that name no coin were taken to be in the currency of the result.")
        each = Execution(
            place=row.place,
            account=options.account or ACCOUNTS[market.contract],
            market=market,
            side=row.required(parse_way, "side"),
            quantity=quantity,
            price=row.required(sheet.positive, "price"),
            **sheet.times(row),
            fee=fee,
            fee_currency=coin,
        )
        if each.at != each.written_at:
            sheet.source.warn(
                "The file's times are not in UTC, so a sync, or an export in another zone, would add "
                "its fills again. Keep to one zone, and start a sync after it with --since."
            )
        yield row, each


def _require_seconds(cell: str) -> str:
    """They are part of a fill's id, so without them the original's fills would all count again."""
    if re.search(r"(?<![\d:+-])\d\d?:\d\d(?![\d:])", cell):
        raise ValueError(
            f"{shown(cell)} has lost its seconds, as a spreadsheet saves it; import Binance's original file"
        )
    return cell


def _amount(sheet: Sheet, market: Market, cell: str) -> tuple[Decimal, str | None]:
    fee, coin = sheet.amount(cell, *sorted((market.base, market.currency), key=len, reverse=True))
    return fee, coin and market.coin(coin)


def _quantity(sheet: Sheet, market: Market, cell: str) -> Decimal:
    quantity, unit = sheet.amount(cell, market.base)
    if unit and unit not in (("CONT", "张") if market.contract == "inverse" else (market.base,)):
        raise ValueError(f"{shown(cell)} is in another unit than {market.symbol} trades in; export it again")
    return not_negative(quantity)
