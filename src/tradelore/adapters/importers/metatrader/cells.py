"""The values in a report's rows: tickets, lots, money, server times and comments."""

import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import partial

from tradelore.adapters.importers.labels import signal_from
from tradelore.adapters.importers.metatrader.layout import DIRECTIONS, Report
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.numbers import NumberReader
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.table import NumberCell, Table
from tradelore.adapters.importers.reading.times import TimeReader
from tradelore.core.domain.symbols import parse_symbol
from tradelore.core.domain.values import Side, one_of, parse_side, shown

_SERVER_TIME = (
    "MetaTrader prints the broker's server time, which was read as UTC; "
    "give the server's zone with --timezone (often Europe/Athens)."
)
_AMOUNTS = ("Price", "Close Price", "S / L", "Commission", "Fee", "Swap", "Profit", "Balance")
_MULTIPLES = {"K": 1000, "M": 1_000_000}
_TICKET = re.compile(r"([0-9]{1,3}(?:[,.'\s][0-9]{3})+|[0-9]{1,20})(?:[.,]00?)?")
_BROKER_COMMENT = re.compile(
    r"\[(?:sl|tp|so|stop ?out|rollover|variation margin|split|expired|cancell?ed)\b[^\]]*\]?"
    r"|^(?:sl|tp|so):? [\d.%/ -]+$|^(?:close )?#\d+ by #\d+$|^(?:from|to) #\d+$",
    re.IGNORECASE,
)
_NO_TRADE = re.compile("balance|bonus|cancel|charge|commission|correction|credit|dividend|interest|tax")
_parse_direction = one_of(DIRECTIONS, {"inout": "in/out"})


@dataclass(frozen=True, slots=True, kw_only=True)
class Deal:
    record: Record
    ticket: str
    order: str | None
    time: datetime
    symbol: str
    side: Side
    """Long for a buy, whether it opens or closes."""
    direction: str
    volume: Decimal
    price: Decimal
    commission: Decimal
    fee: Decimal
    swap: Decimal
    profit: Decimal


class CellReader:
    def __init__(self, table: Table, report: Report, options: Options) -> None:
        self._times = TimeReader(
            table.source, options, partial(report.cells, "Time", "Close Time"), _SERVER_TIME
        )
        self.numbers = NumberReader(partial(report.cells, *_AMOUNTS), table.separator)
        # Volumes are text, so a spreadsheet that gives the other numbers a decimal comma leaves them alone.
        self._volumes = NumberReader(partial(report.cells, "Volume"), None)

    def time(self, record: Record, name: str, not_before: datetime | None = None) -> datetime:
        return record.required(partial(self._times.read, not_before=not_before), name)

    def cost(self, record: Record, name: str) -> Decimal:
        """As the report signs it: a charge is negative."""
        return record.optional(self.numbers.read, name) or Decimal(0)

    def volumes(self, cell: str) -> tuple[Decimal, Decimal]:
        """The closed and the whole volume. They differ in a cell like `0.01 / 0.04`."""
        closed, _, whole = (cell, "", "") if isinstance(cell, NumberCell) else cell.partition("/")
        return self._volume(closed), self._volume(whole or closed)

    def deal(self, record: Record) -> Deal:
        return Deal(
            record=record,
            ticket=record.required(parse_ticket, "Deal"),
            order=record.optional(parse_ticket, "Order"),
            time=self.time(record, "Time"),
            symbol=record.required(parse_symbol, "Symbol"),
            side=record.required(parse_side, "Type"),
            direction=record.required(_parse_direction, "Direction"),
            volume=record.required(self._volume, "Volume"),
            price=record.required(self.numbers.read, "Price"),
            commission=self.cost(record, "Commission"),
            fee=self.cost(record, "Fee"),
            swap=self.cost(record, "Swap"),
            profit=record.required(self.numbers.read, "Profit"),
        )

    def _volume(self, cell: str) -> Decimal:
        """The terminal shortens 1500 to 1.5K."""
        text = cell if isinstance(cell, NumberCell) else cell.strip()
        multiple = _MULTIPLES.get(text[-1:], 1)
        volume = self._volumes.read(text if multiple == 1 else text[:-1]) * multiple
        if volume <= 0:
            raise ValueError(f"{shown(text)} must be greater than zero; export the report again")
        return volume


def is_trade(record: Record) -> bool:
    """Not a deposit, a bonus, a dividend or the like. A priced row of unknown type is read, and refused."""
    kind = record.values.get("Type", "").lower()
    is_priced = bool(record.values.get("Symbol") and record.values.get("Price", "").strip("0.,"))
    return kind in ("buy", "sell") or (is_priced and not _NO_TRADE.search(kind))


def parse_ticket(cell: str) -> str:
    match = _TICKET.fullmatch(cell)
    if match is None:
        raise ValueError(
            f"{shown(cell)} is not a ticket number; if a spreadsheet shortened it, import the original report"
        )
    return str(int(re.sub(r"\D", "", match[1])))


def signal_of(*records: Record | None) -> str | None:
    """The first comment that the trader or the expert wrote; failing that, the magic number."""
    rows = [record for record in records if record]
    for record in rows:
        if comment := signal_from(_BROKER_COMMENT.sub("", record.values.get("Comment", ""))):
            return comment
    numbers = (record.optional(parse_ticket, "Magic") for record in rows)
    return next((f"magic {number}" for number in numbers if number not in (None, "0")), None)
