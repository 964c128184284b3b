"""NinjaTrader's Trades grid. A row pairs part of an entry with an exit; the rows of one entry are a trade."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import pairwise
from typing import Any

from tradelore.adapters.importers.identity import fingerprint
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.platforms import ninjatrader_names as names
from tradelore.adapters.importers.platforms.grid import Grid, header_with
from tradelore.adapters.importers.platforms.runs import Closed, identified, run_account
from tradelore.adapters.importers.platforms.words import side_in
from tradelore.adapters.importers.reading.currencies import split_unit
from tradelore.adapters.importers.reading.numbers import is_number, rounded
from tradelore.adapters.importers.reading.record import Record, source_trade
from tradelore.adapters.importers.reading.table import Header, Table
from tradelore.adapters.importers.reconcile import reconcile
from tradelore.core.domain.fills import tidied
from tradelore.core.domain.history import History, SourceTrade
from tradelore.core.domain.trade import direction
from tradelore.core.domain.values import UNLABELLED, Side

COSTS = ("Commission", "Clearing Fee", "Exchange Fee", "IP Fee", "NFA Fee")
NO_COSTS = (
    "The file has no commission, so its results are before costs; set a commission template in NinjaTrader."
)

# In the grid's own order.
_COLUMNS = {
    "Trade number": ("Trade-#", "Trade #"),
    "Instrument": (),
    "Account": ("Account display name",),
    "Strategy": (),
    "Market pos.": ("Market position",),
    "Qty": ("Quantity",),
    **dict.fromkeys(("Entry price", "Exit price", "Entry time", "Exit time", "Entry name", "Exit name"), ()),
    "Profit": (),
    "Cum. net profit": ("Cum. profit",),
    **dict.fromkeys(COSTS, ()),
}
_NEEDED = (
    "Instrument",
    "Market pos.",
    "Qty",
    "Entry price",
    "Exit price",
    "Entry time",
    "Exit time",
    "Profit",
)
_NUMBERS = ("Entry price", "Exit price", "Profit", "Cum. net profit", *COSTS)
_CENT = Decimal("0.011")
_NOT_MONEY = "shows Profit in points, ticks, pips or percent; set Display to Trades ($) and export again"


@dataclass(frozen=True, slots=True, kw_only=True)
class _Row:
    place: str
    number: Decimal
    account: str
    symbol: str
    side: Side
    signal: str
    stamp: str
    opened_at: datetime
    closed_at: datetime
    quantity: Decimal
    entry_price: Decimal
    exit_price: Decimal
    profit: Decimal
    has_sign: bool
    cumulative: Decimal | None
    costs: Decimal | None
    currency: str

    @property
    def move(self) -> Decimal:
        return direction(self.side) * (self.exit_price - self.entry_price)

    @property
    def gross(self) -> Decimal | None:
        """By the prices, where the contract is known."""
        known = names.point_value(self.symbol)
        return self.move * self.quantity * known[0] if known else None

    def net(self, is_net: bool) -> Decimal:
        return self.profit if is_net else self.profit - (self.costs or 0)


def read_trades_grid(table: Table, options: Options) -> History | None:
    header = header_with(table, _COLUMNS, _NEEDED) or _translated(table)
    if header is None:
        return None
    grid = Grid(header, options, _NUMBERS, ("Entry time", "Exit time"))
    return History(grid.source.name, "NinjaTrader trades", _trades(grid), grid.source.remarks)


def _translated(table: Table) -> Header | None:
    """Three abbreviations are the same in every language, and the costs stand before them."""
    widths = (len(_COLUMNS) - len(COSTS) + 1, len(_COLUMNS))
    for number, cells in table.head:
        for width in widths:
            if cells[width : width + 3] == ["MAE", "MFE", "ETD"]:
                table.source.assume(
                    "The columns were taken to be in NinjaTrader's own order; if not, export in English."
                )
                return Header(table, number, cells, dict(zip(_COLUMNS, range(width), strict=False)))
    return None


def _trades(grid: Grid) -> Iterator[SourceTrade]:
    rows = sorted((_row(grid, record) for record in grid.records()), key=lambda row: row.number)
    if not rows:
        return
    names.check_accounts(grid, {row.account for row in rows})
    _require_money(grid, rows)
    is_net = _is_net(grid, rows)
    entries: dict[str, list[_Row]] = defaultdict(list)
    for row in rows:
        entries[f"{row.stamp}-{fingerprint(row.account, row.symbol, row.side, row.entry_price)}"].append(row)
    tested = []
    for id, parts in entries.items():
        first, fields = parts[0], _fields(parts, is_net)
        if fields["provenance"] == "backtest":
            tested.append(Closed(first.place, fields, first.stamp, first.signal))
        else:
            account = names.book_account(grid, first.account)
            yield source_trade(grid.source, first.place, fields | {"id": id, "account": account})
    yield from identified(
        grid.source, tested, account=grid.options.account or run_account("ninjatrader", tested)
    )
    if rows[-1].cumulative is not None and len({row.currency for row in rows}) == 1:
        total = sum((row.net(is_net) for row in rows), Decimal(0))
        reconcile(grid.source, "The trades", total, rows[-1].cumulative, _CENT * len(rows) / 2)


def _row(grid: Grid, record: Record) -> _Row:
    money, profit = grid.money, record.values["Profit"]
    if "%" in profit:
        raise grid.source.error(_NOT_MONEY, record.place)
    opened_at = record.required(grid.times.read, "Entry time")
    costs = [abs(cost) for name in COSTS if (cost := record.optional(money.cost, name)) is not None]
    named = (record.optional(names.signal_of, name) for name in ("Entry name", "Strategy"))
    return _Row(
        place=record.place,
        number=record.optional(grid.numbers.read, "Trade number") or Decimal(0),
        account=record.optional(names.parse_account, "Account") or "",
        symbol=record.required(names.parse_instrument, "Instrument"),
        side=record.required(side_in, "Market pos."),
        signal=next(filter(None, named), UNLABELLED),
        stamp=record.required(grid.stamp, "Entry time"),
        opened_at=opened_at,
        closed_at=record.required(lambda cell: grid.times.read(cell, opened_at), "Exit time"),
        quantity=record.required(grid.numbers.read_positive, "Qty"),
        entry_price=record.required(money.price, "Entry price"),
        exit_price=record.required(money.price, "Exit price"),
        profit=rounded(record.required(money.result, "Profit")),
        has_sign=split_unit(profit)[1] is not None or (not profit.isascii() and is_number(profit)),
        cumulative=record.optional(money.price, "Cum. net profit"),
        costs=rounded(sum(costs, Decimal(0))) if costs else None,
        currency=record.required(lambda _: money.currency(None), "Profit"),
    )


def _require_money(grid: Grid, rows: Sequence[_Row]) -> None:
    """A workbook keeps no currency signs, so there the prices must tell."""
    moved = [row for row in rows if row.move]
    if not any(row.has_sign for row in rows) and 2 * sum(map(_is_no_money, moved)) > len(moved):
        raise grid.source.error(_NOT_MONEY)


def _is_no_money(row: _Row) -> bool:
    if (gross := row.gross) is not None:
        return all(abs(gross - costs - row.profit) > _CENT for costs in (0, row.costs or 0))
    points, share = row.move * row.quantity, row.move / (row.entry_price or 1)
    if names.is_future(row.symbol):
        others = [points, row.move]
    elif abs(points - row.profit) <= (row.costs or 0) + _CENT:  # A share's points are money.
        return False
    else:
        others = [row.move, row.move * 100, row.move * 10_000]
    return any(abs(each - row.profit) <= abs(each) / 50 for each in (*others, share, share * 100))


def _is_net(grid: Grid, rows: Sequence[_Row]) -> bool:
    """Whether Profit is after costs. The running total tells, or else the prices do."""
    if not any(row.costs for row in rows):
        grid.source.warn(NO_COSTS)
        return True
    steps = [
        (row, row.cumulative - before.cumulative)
        for before, row in pairwise(rows)
        if row.cumulative is not None and before.cumulative is not None
    ]
    if rows[0].cumulative is not None:
        steps.append((rows[0], rows[0].cumulative))
    by_prices = [(row, row.gross - (row.costs or 0)) for row in rows if row.gross is not None]
    # An old version's running total adds up Profit even when that is gross, so the prices come first.
    for nets in (by_prices, steps):
        as_net, as_gross = (
            sum(abs(row.net(is_net) - net) <= _CENT for row, net in nets if row.costs)
            for is_net in (True, False)
        )
        if as_net != as_gross:
            return as_net > as_gross
    grid.source.assume("Profit was taken as net of commission; show the Cum. net profit column to settle it.")
    return True


def _fields(parts: Sequence[_Row], is_net: bool) -> dict[str, Any]:
    first, quantity = parts[0], sum(row.quantity for row in parts)
    return {
        **{
            name: getattr(first, name)
            for name in ("symbol", "side", "signal", "opened_at", "entry_price", "currency")
        },
        "provenance": names.provenance_of(first.account),
        "closed_at": max(row.closed_at for row in parts),
        "exit_price": tidied(sum((row.exit_price * row.quantity for row in parts), Decimal(0)) / quantity),
        "quantity": quantity,
        "fees": None if first.costs is None else sum(row.costs or 0 for row in parts),
        "pnl": sum(row.net(is_net) for row in parts),
    }
