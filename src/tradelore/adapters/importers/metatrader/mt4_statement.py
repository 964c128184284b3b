"""A MetaTrader 4 statement, detailed or not. Its columns are told by their place, in any language.

A partial close ends an order and gives the rest a new ticket. The server's comments link the two, and
such a chain is one trade under its first ticket.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from tradelore.adapters.importers.metatrader.cells import CellReader, is_nought, trades_among
from tradelore.adapters.importers.metatrader.comments import signal_of
from tradelore.adapters.importers.metatrader.deals import OPPOSITE, Deal, in_order
from tradelore.adapters.importers.metatrader.layout import (
    MAGIC,
    NO_TOTAL,
    TOTAL,
    UNEDITED,
    is_amount,
    is_date,
    is_header,
    records_of,
    report_rows,
    without_margin,
)
from tradelore.adapters.importers.metatrader.listed import closed_position, is_emptied, open_position
from tradelore.adapters.importers.metatrader.position import (
    HALF_A_CENT,
    Position,
    folded_positions,
    realised,
    warn_of_parts,
)
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.table import Row, Table, column_key
from tradelore.adapters.importers.reconcile import reconcile
from tradelore.core.domain.history import History, SourceTrade
from tradelore.core.domain.values import UNKNOWN

_START = (
    "Position",
    "Time",
    "Type",
    "Volume",
    "Symbol",
    "Price",
    "S / L",
    "T / P",
    "Close Time",
    "Close Price",
)
_MONEY = {3: ("Commission", "Swap", "Profit"), 4: ("Commission", "Fee", "Swap", "Profit")}
_EXTRAS = {"comment": "Comment"} | dict.fromkeys(MAGIC, "Magic")
_TYPE = re.compile(r"(?:buy|sell)\b|(?:balance|credit)$", re.IGNORECASE)
_LINK = re.compile(r"\b(to|from) #(\d+)")
_TOOLTIP = re.compile(r"(?:#(\d{1,20})(?: |$))?(.*)", re.DOTALL)
_LOGIN = re.compile(r"[^:\uff1a]+[:\uff1a] ?(\d{1,20})")
_CURRENCY = re.compile(r"[^:\uff1a]+[:\uff1a] ?([A-Z]{3,4})")


@dataclass(slots=True)
class _Statement:
    heading: list[list[str]] = field(default_factory=list)
    closed: list[Record] = field(default_factory=list)
    later: list[Record] = field(default_factory=list)
    """Open trades and working orders."""
    total: Record | None = None


def read_mt4_statement(
    table: Table, options: Options, tooltips: Mapping[str, str] | None = None
) -> History | None:
    """`tooltips` are by ticket. A statement that is not detailed has its comments only there."""
    rows = [cells for _, cells in without_margin(table, table.head)]
    header = next(filter(is_header, rows), [])
    if len(header) < len(_START) + min(_MONEY) or not (header[5] and header[9].startswith(header[5])):
        return None
    has_order = any(_is_order(cells) and is_date(cells[1]) and _TYPE.match(cells[2]) for cells in rows)
    if not has_order and [column_key(header[place]) for place in (0, 4)] != ["ticket", "item"]:
        return None
    source = table.source
    return History(
        source.name, "MetaTrader 4 statement", _read(table, options, tooltips or {}), source.remarks
    )


def _read(table: Table, options: Options, tooltips: Mapping[str, str]) -> Iterator[SourceTrade]:
    source, statement = table.source, _statement(table, options, tooltips)
    if statement.total is None and statement.heading and table.separator:
        raise source.error("is cut off: the statement ends before its total; save it again")
    cells = CellReader(source, statement.closed + statement.later, options, table.separator)
    closed, archived = [], Decimal(0)
    for record in trades_among(statement.closed):
        if is_nought(record, "Price") and is_nought(record, "Close Price"):
            source.skip("summaries of archived trades")
            archived += realised([closed_position(record, cells)])
        elif is_emptied(record):
            source.skip("orders that a close-by emptied")
        else:
            closed.append(closed_position(record, cells))
    chains = _chains(closed + [open_position(record, cells) for record in trades_among(statement.later)])
    positions = [_joined(ticket, parts) for ticket, parts in chains.items()]
    common = _account_fields(table, statement.heading, options)
    for position, parts in zip(positions, chains.values(), strict=True):
        yield position.trade(signal_of(*(part.record for part in parts)), common)
    warn_of_parts(source, positions)
    if archived:
        source.warn(f"The broker has archived trades with a result of {archived}, which is not in the book.")
    if statement.total:
        subject = "The trades and the archived result" if archived else "The trades"
        printed = cells.amount(statement.total, TOTAL)
        reconcile(source, subject, realised(positions) + archived, printed, HALF_A_CENT)
    else:
        source.warn(NO_TOTAL)


def _statement(table: Table, options: Options, tooltips: Mapping[str, str]) -> _Statement:
    statement, columns, width = _Statement(), dict[str, int](), 0
    records, follows_order = statement.closed, False
    for number, cells in report_rows(table, options.progress):
        filled, is_order = list(filter(None, cells)), bool(columns) and _is_order(cells)
        if is_order:
            [record] = records_of(table, width, columns, [(number, cells)])
            tip = _TOOLTIP.fullmatch(tooltips.get(cells[0], ""))
            records.append(_commented(record, tip[1], tip[2]) if tip else record)
        elif "buy" in cells or "sell" in cells:
            raise table.source.error(
                f"this trade is outside the statement's tables; {UNEDITED}", f"row {number}"
            )
        elif is_header(cells) and not columns:
            columns, width = _columns(table, (number, cells)), len(cells)
        elif is_header(cells):
            records = statement.later
        elif not columns:
            statement.heading.append(filled)
        elif follows_order and not cells[0] and _is_comment(filled):
            magic = filled.pop(0) if filled[0].isdecimal() else None
            records[-1] = _commented(records[-1], magic, " ".join(filled))
        elif (
            records is statement.closed and len(filled) == 2 and list(map(is_amount, filled)) == [False, True]
        ):
            statement.total = Record(table.source, f"row {number}", {TOTAL: filled[1]})
        follows_order = is_order
    return statement


def _is_order(cells: Sequence[str]) -> bool:
    """Either sign is enough, so that a row with one junk cell is refused rather than passed over."""
    return len(cells) > 3 and bool(cells[0]) and (is_date(cells[1]) or bool(_TYPE.match(cells[2])))


def _is_comment(filled: Sequence[str]) -> bool:
    """A magic number, a comment or both."""
    return len(filled) == 1 or (len(filled) == 2 and filled[0].isdecimal())


def _commented(record: Record, magic: str | None, comment: str) -> Record:
    said = {name: value for name, value in (("Magic", magic), ("Comment", comment)) if value}
    return replace(record, values={**record.values, **said})


def _columns(table: Table, header: Row) -> dict[str, int]:
    number, titles = header
    rest = {place: column_key(title) for place, title in enumerate(titles) if title and place >= len(_START)}
    extras = {_EXTRAS[key]: place for place, key in rest.items() if key in _EXTRAS}
    money = [place for place, key in rest.items() if key not in _EXTRAS]
    if len(money) not in _MONEY or "profit" in (rest[place] for place in money[:-1]):
        raise table.source.error(
            f"this table's columns are not in a known layout; {UNEDITED}", f"row {number}"
        )
    start = {name: place for place, name in enumerate(_START)}
    return start | dict(zip(_MONEY[len(money)], money, strict=True)) | extras


def _chains(positions: Sequence[Position]) -> dict[str, list[Position]]:
    """By first ticket. A rest's ticket is always higher than the one that it came from."""
    by_ticket: dict[str, Position] = {}
    for position in positions:
        record, earlier = position.record, by_ticket.setdefault(position.ticket, position).record
        if earlier.values != record.values:
            problem = f"{earlier.place} has other values for {position.ticket}; save the statement again"
            raise record.source.error(problem, record.place, "Position")
    firsts: dict[str, str] = {}
    chains = defaultdict(list)
    for ticket in sorted(by_ticket, key=int):
        part = by_ticket[ticket]
        link = _LINK.search(part.record.values.get("Comment", ""))
        other = by_ticket.get(link[2]) if link else None
        if not (part.volume and (other is None or other.volume)):
            link = None
        if other and (other.symbol, other.side, other.entry_price) != (
            part.symbol,
            part.side,
            part.entry_price,
        ):
            link = None  # A copier's comment, which names an order of another account.
        if link and other is None:
            part.whole = False
        if link and link[1] == "from":
            firsts.setdefault(ticket, firsts.get(link[2], link[2]))
        first = firsts.setdefault(ticket, ticket)
        if link and link[1] == "to":
            firsts[link[2]] = first
        chains[first].append(part)
    return chains


def _joined(ticket: str, parts: Sequence[Position]) -> Position:
    first, volume = parts[0], sum((part.volume for part in parts), Decimal(0))
    if len(parts) == 1 or first.opened_at is None:
        return replace(first, ticket=ticket)
    entry = Deal(
        record=first.record,
        ticket="0",
        time=first.opened_at,
        symbol=first.symbol,
        side=first.side,
        direction="in",
        volume=volume,
        price=first.entry_price or Decimal(0),
    )
    exits = (
        replace(
            entry,
            ticket=part.ticket,
            time=max(part.closed_at, entry.time),
            side=OPPOSITE[first.side],
            direction="out",
            volume=part.volume,
            price=part.exit_price or Decimal(0),
            commission=part.costs,
            profit=part.profit,
        )
        for part in parts
        if part.closed_at
    )
    [position] = folded_positions([entry, *sorted(exits, key=in_order)], ticket)
    return replace(position, whole=all(part.whole for part in parts))


def _account_fields(table: Table, heading: Sequence[Sequence[str]], options: Options) -> dict[str, Any]:
    """From a row like `Account: 5001 | Name: ... | Currency: USD`."""
    row = next((cells for cells in heading if len(cells) > 2), [""])
    login, currency = _LOGIN.fullmatch(row[0]), next(filter(None, map(_CURRENCY.fullmatch, row[2:])), None)
    if not (login or options.account):
        table.source.assume("The statement names no account, so it was filed under mt4; give --account.")
    return {
        "account": options.account or (f"mt4-{login[1]}" if login else "mt4"),
        "currency": currency[1] if currency else options.currency or UNKNOWN,
    }
