"""Bybit's trade histories, which list executions: spot, and perpetuals and futures."""

import re
from datetime import datetime
from decimal import Decimal
from functools import partial

from tradelore.adapters.importers.exchanges.executions import Execution, Way, file_cursor
from tradelore.adapters.importers.exchanges.markets import Market, bybit_future, spot_pair
from tradelore.adapters.importers.exchanges.sheet import (
    Layout,
    Row,
    Sheet,
    find_sheet,
    not_negative,
    oldest_first,
    parse_way,
    source_fills,
)
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.table import Table
from tradelore.core.domain.history import History
from tradelore.core.domain.values import Side, one_of, shown
from tradelore.core.domain.wire import time_text

ACCOUNT = "bybit"

_EVERY = {"side": "Direction", "price": "Filled Price", "quantity": "Filled Quantity|Filled Qty"}
_FEES = {"fee_coin": "feeCoin|Fee Currency", "new_fee": "ExecFeeV2"}
_SPOT = Layout(
    {**_EVERY, "symbol": "Spot Pairs", "time": "Timestamp|Timestamp (Local Time)", "id": "Transaction ID"},
    {**_FEES, "fee": "Fees"},
)
_CONTRACTS = Layout(
    {**_EVERY, "symbol": "Contracts|Market", "time": "Transaction Time", "kind": "Filled Type"},
    {**_FEES, "fee": "Fees Paid|Trading Fee"},
)
_STATED: dict[str, tuple[Way, Side]] = {
    "open long": ("buy", "long"),
    "close long": ("sell", "long"),
    "open short": ("sell", "short"),
    "close short": ("buy", "short"),
}
_parse_direction = one_of(("buy", "sell", *_STATED), {"long": "buy", "short": "sell"})


def read_spot(table: Table, options: Options) -> History | None:
    if sheet := find_sheet(table, options, _SPOT):
        fills = source_fills(sheet.source, partial(_spot, sheet, options.account or ACCOUNT))
        return History(
            sheet.source.name, "Bybit spot trade history", remarks=sheet.source.remarks, fills=fills
        )
    return None


def read_contracts(table: Table, options: Options) -> History | None:
    sheet = find_sheet(table, options, _CONTRACTS)
    if sheet is None:
        return None
    history = History(sheet.source.name, "Bybit derivatives trade history", remarks=sheet.source.remarks)
    history.fills = source_fills(
        sheet.source, partial(_contracts, sheet, options.account or ACCOUNT, history)
    )
    return history


def spot_fee_coin(market: Market, side: Way, fee: Decimal | None) -> str:
    """A fee is taken from the coin that is received, and a rebate is paid in the other."""
    return market.base if (side == "buy") == ((fee or 0) >= 0) else market.currency


def mark_end(history: History, account: str, last: datetime) -> None:
    """The derivatives files share ids neither with each other nor with a sync."""
    history.cursors[file_cursor(account) + time_text(last)] = time_text(last)
    history.remarks.warnings.append(
        "Bybit's Closed P&L, its derivatives Trade History and a sync share no ids, so a period that is "
        f"read from two of them counts twice. A first sync will start after {last:%Y-%m-%d %H:%M} UTC."
    )


def _spot(sheet: Sheet, account: str) -> list[Execution]:
    executions = []
    for row in sheet.rows():
        market, side = row.required(spot_pair, "symbol"), row.required(parse_way, "side")
        if each := _execution(sheet, row, account, market, side):
            each.id = f"{market.symbol}:{row.required(_execution_id, 'id')}"
            each.fee_currency = each.fee_currency or spot_fee_coin(market, side, each.fee)
            executions.append(each)
    return sorted(executions, key=lambda each: (each.at, len(each.id or ""), each.id))


def _execution_id(cell: str) -> str:
    if not re.fullmatch(r"[\w-]{1,64}", cell) or re.fullmatch(r"\d{15}0{4}", cell):
        raise ValueError(f"{shown(cell)} was rounded by a spreadsheet; import the file as Bybit gave it")
    return cell


def _contracts(sheet: Sheet, account: str, history: History) -> list[Execution]:
    executions, is_hedged = [], False
    for row in sheet.rows():
        kind = row.required(str.lower, "kind")
        if kind.startswith(("settle", "session")):
            sheet.source.skip("session settlements")
            continue
        direction = row.required(_parse_direction, "side")
        side, position = _STATED.get(direction) or (parse_way(direction), None)
        each = _execution(sheet, row, account, row.required(bybit_future, "symbol"), side)
        if each is None:
            continue
        if kind.startswith("funding"):
            each.quantity = Decimal(0)
        elif position:
            each.belongs_to(position)
            is_hedged = True
        else:
            sheet.source.warn(
                "The file does not say which fills closed a position, so the account was taken to be flat "
                "at its start and not to hedge. If that is wrong, undo this and import Closed P&L."
            )
        executions.append((each, position or ("long" if side == "buy" else "short")))
    for each, position in executions:
        if is_hedged and not each.quantity:
            each.belongs_to(position)
    if executions:
        mark_end(history, account, max(each.at for each, _ in executions))
    return oldest_first([each for each, _ in executions], lambda each: each.at)


def _execution(sheet: Sheet, row: Row, account: str, market: Market, side: Way) -> Execution | None:
    quantity = row.required(lambda cell: not_negative(sheet.amount(cell, market.base)[0]), "quantity")
    if not quantity:
        sheet.source.skip("rows of no quantity")
        return None
    fees = [row.optional(lambda cell: sheet.amount(cell, market.base), name) for name in ("new_fee", "fee")]
    stated = [each for each in fees if each]
    fee, coin = next((each for each in stated if each[0]), stated[0] if stated else (None, None))
    if fee is None:
        sheet.source.warn("Some rows have no fee, so their results are gross.")
    return Execution(
        place=row.place,
        account=account,
        market=market,
        side=side,
        quantity=quantity,
        price=row.required(sheet.positive, "price"),
        **sheet.times(row),
        fee=fee,
        fee_currency=coin or row.optional(market.coin, "fee_coin"),
    )
