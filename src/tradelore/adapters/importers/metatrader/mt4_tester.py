"""A MetaTrader 4 Strategy Tester report, which is a log of what happened to each order.

A rollover or a partial close ends an order and carries the position on under a new number.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from tradelore.adapters.importers.labels import signal_from
from tradelore.adapters.importers.metatrader.cells import CellReader, is_nought, parse_ticket
from tradelore.adapters.importers.metatrader.deals import OPPOSITE, Deal
from tradelore.adapters.importers.metatrader.layout import (
    TOTAL,
    UNEDITED,
    is_date,
    is_header,
    printed_total,
    records_of,
    report_rows,
    without_margin,
)
from tradelore.adapters.importers.metatrader.position import folded_positions
from tradelore.adapters.importers.metatrader.tester import check_run, run_fields
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.table import Row, Table
from tradelore.core.domain.history import History, SourceTrade
from tradelore.core.domain.symbols import parse_symbol
from tradelore.core.domain.values import UNKNOWN, parse_side

_NAMES = ("Deal", "Time", "Type", "Order", "Volume", "Price", "S / L", "T / P", "Profit", "Balance")
_COLUMNS = {name: place for place, name in enumerate(_NAMES)}
_CLOSES = ("close", "close at stop", "close by", "s/l", "t/p", "swap close")
_WITHOUT_TRADE = re.compile(r"(?:buy|sell) (?:limit|stop)|modify|delete|expir\w+|cancel\w*")
_SYMBOL = re.compile(r"(\S+)(?: \(.*)?")
_CENT = Decimal("0.01")


@dataclass(slots=True)
class _Held:
    deals: list[Deal]
    volume: Decimal
    price: Decimal
    """At which its present order was opened."""
    stop: Decimal


def read_mt4_tester(table: Table, options: Options, expert: str | None = None) -> History | None:
    rows = [cells for _, cells in without_margin(table, table.head)]
    header = next(filter(is_header, rows), [])
    if len(list(filter(None, header))) != len(_NAMES):
        return None
    has_levels = [title.replace(" ", "") for title in header[6:8]] == ["S/L", "T/P"]
    is_numbered = any(_is_event(cells) and cells[0] == cells[3] == "1" for cells in rows)
    if not is_numbered and not (has_levels and header[0] in ("#", "\u2116")):
        return None
    trades = _read(table, options, expert)
    return History(table.source.name, "MetaTrader 4 Strategy Tester report", trades, table.source.remarks)


def _read(table: Table, options: Options, expert: str | None) -> Iterator[SourceTrade]:
    source, heading, events = table.source, list[Row](), list[Row]()
    for row in report_rows(table, options.progress):
        (events if _is_event(row[1]) else heading).append(row)
    width = max((len(cells) for _, cells in heading), default=len(_NAMES))
    records = list(records_of(table, width, _COLUMNS, events))
    records.sort(key=lambda record: int(record.required(parse_ticket, "Deal")))
    filled = [list(filter(None, cells)) for _, cells in heading]
    cells = CellReader(source, records, options, table.separator)
    log = _Log(cells, _symbol(table, filled, options))
    held = log.read(records)
    positions = [position for each in held for position in folded_positions(each.deals)]
    # A sheet has the page's titles as rows: the report's, the expert's and the server's.
    titles = [row[0] for row in filled[:3] if len(row) == 1]
    expert = signal_from(expert or (titles[1] if len(titles) == 3 else ""))
    total = next(filter(None, (printed_total(table, row) for row in heading)), None)
    closes = sum(len(each.deals) - 1 for each in held)
    check_run(source, positions, closes, cells.amount(total, TOTAL) if total else None)
    common = run_fields(expert, positions, options)
    common |= {"currency": options.currency or UNKNOWN, "fees": None}  # Costs are inside each profit.
    if options.currency is None:
        source.assume("The report names no currency; give the deposit's with --currency.")
    for position, each in zip(positions, held, strict=True):
        if position.status != "open":
            yield position.trade(expert, common | {"stop_price": position.entry_stop(each.stop)})


def _is_event(cells: Sequence[str]) -> bool:
    """Either sign is enough, so that a row with one junk cell is refused rather than passed over."""
    return len(cells) > 5 and (is_date(cells[1]) or cells[2].lower() in ("buy", "sell", *_CLOSES))


def _symbol(table: Table, heading: Iterable[Sequence[str]], options: Options) -> str:
    """From the first setting, like `EURUSD (Euro vs US Dollar)`."""
    first = next((cells[1] for cells in heading if len(cells) == 2), "")
    if named := _SYMBOL.fullmatch(first):
        return Record(table.source, "heading", {"Symbol": named[1]}).required(parse_symbol, "Symbol")
    if options.symbol is None:
        raise table.source.error("is a MetaTrader 4 tester's log that names no symbol; give --symbol")
    return options.symbol


class _Log:
    def __init__(self, cells: CellReader, symbol: str) -> None:
        self._cells = cells
        self._symbol = symbol
        self._open: dict[str, _Held] = {}
        self._rolling: dict[Decimal, deque[_Held]] = defaultdict(deque)
        self._reduced: deque[_Held] = deque(maxlen=2)
        """What the last rows closed, of which a rest may follow. A close-by has two."""
        self._balance: Decimal | None = None

    def read(self, records: Sequence[Record]) -> list[_Held]:
        positions = []
        for record in records:
            kind, order = record.required(str.lower, "Type"), record.required(parse_ticket, "Order")
            if kind in _CLOSES or record.values.get("Profit"):
                self._close(record, kind, order)
            elif kind == "swap open":
                self._open[order] = self._rolled(record)
            elif _WITHOUT_TRADE.fullmatch(kind):
                self._amend(record, self._open.get(order))
            else:
                entry = self._entry(record, order)
                if (held := self._rest(entry)) is None:
                    held = _Held([entry], entry.volume, entry.price, self._cells.cost(record, "S / L"))
                    positions.append(held)
                self._open[order] = held
        return positions

    def _entry(self, record: Record, order: str) -> Deal:
        return Deal(
            record=record,
            ticket=record.required(parse_ticket, "Deal"),
            order=order,
            time=self._cells.time(record, "Time"),
            symbol=self._symbol,
            side=record.required(parse_side, "Type"),
            direction="in",
            volume=record.required(self._cells.volume, "Volume"),
            price=self._cells.amount(record, "Price"),
        )

    def _amend(self, record: Record, held: _Held | None) -> None:
        """Under market execution a stop can only be set once the order is filled."""
        record.source.skip("pending orders and changes to orders")
        if held and not held.stop and self._cells.time(record, "Time") == held.deals[0].time:
            held.stop = self._cells.cost(record, "S / L")

    def _close(self, record: Record, kind: str, order: str) -> None:
        """All that the order held is closed, until a later row carries some of it on."""
        held = self._open.pop(order, None)
        if held is None:
            raise record.source.error(f"order {order} is not open here; {UNEDITED}", record.place, "Order")
        last = held.deals[-1]
        exit = replace(
            last,
            record=record,
            ticket=record.required(parse_ticket, "Deal"),
            time=max(self._cells.time(record, "Time", last.time), last.time),
            side=OPPOSITE[held.deals[0].side],
            direction="out",
            volume=held.volume,
            price=self._cells.amount(record, "Price"),
            profit=self._profit(record),
        )
        held.deals.append(exit)
        if kind == "swap close":
            self._rolling[held.volume].append(held)
        elif is_nought(record, "Volume") or record.required(self._cells.volume, "Volume") < held.volume:
            self._reduced.append(held)

    def _profit(self, record: Record) -> Decimal:
        """Each profit is rounded apart. The balance is not, so its steps add up to the report's total."""
        profit, before = self._cells.amount(record, "Profit"), self._balance
        self._balance = self._cells.cost(record, "Balance")
        step = profit if before is None else self._balance - before
        return step if abs(step - profit) <= _CENT else profit

    def _rolled(self, record: Record) -> _Held:
        waiting = self._rolling[record.required(self._cells.volume, "Volume")]
        if not waiting:
            raise record.source.error(f"no swap close comes before it; {UNEDITED}", record.place, "Type")
        held = waiting.popleft()
        held.deals[-1] = replace(held.deals[-1], volume=Decimal(0))
        held.price = self._cells.amount(record, "Price")
        return held

    def _rest(self, entry: Deal) -> _Held | None:
        for held in self._reduced:
            if (held.deals[0].side, held.price) == (entry.side, entry.price) and entry.volume < held.volume:
                held.deals[-1] = replace(held.deals[-1], volume=held.volume - entry.volume)
                held.volume = entry.volume
                self._reduced.clear()
                return held
        self._reduced.clear()
        return None
