"""Reasons that a workbook keeps on another sheet, by ticket, as people do beside a pasted report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from tradelore.adapters.importers.journal.headings import read_heading
from tradelore.adapters.importers.reading.numbers import is_number
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.importers.reading.table import Table
from tradelore.core.domain.history import SourceTrade
from tradelore.core.domain.values import MAX_TEXT_CHARACTERS, parse_text, shown
from tradelore.core.domain.wording import count


def with_reasons(
    source: Source,
    trades: Iterable[SourceTrade],
    sheets: Iterable[Table],
    tickets: Mapping[str, str] | None = None,
) -> Iterator[SourceTrade]:
    """`tickets` has the ticket of each trade by its place, where that is not its id."""
    reasons, met, given = _reasons(sheets), set(), 0
    for found in trades:
        ticket = (tickets or {}).get(found.place, found.trade.id)
        if ticket in reasons:
            met.add(ticket)
        if ticket in reasons and found.trade.rationale is None:
            given += 1
            yield found._replace(trade=replace(found.trade, rationale=reasons[ticket]))
        else:
            yield found
    if given:
        source.assume(f"Another sheet gave the reasons of {count(given, 'trade')}, by ticket.")
    if strays := sorted(reasons.keys() - met):
        source.warn(
            f"Another sheet has reasons for {count(len(strays), 'ticket')} of no trade, such as "
            f"{shown(strays[0])}; they were left out."
        )


def _reasons(sheets: Iterable[Table]) -> dict[str, str]:
    lines: dict[str, list[str]] = defaultdict(list)
    for sheet in sheets:
        if any(_holds(cell, "id") for _, cells in sheet.head for cell in cells):
            for number, ticket, line in _lines(sheet):
                try:
                    lines[ticket.lstrip("#")].append(parse_text(line[:MAX_TEXT_CHARACTERS]))
                except ValueError as error:
                    raise sheet.source.error(error, f"sheet {shown(sheet.sheet)}", f"row {number}") from None
    return {ticket: "\n".join(each)[:MAX_TEXT_CHARACTERS] for ticket, each in lines.items()}


def _lines(sheet: Table) -> Iterator[tuple[int, str, str]]:
    """From a table of tickets and reasons, or from blocks that each start with a row like `Ticket, 123`."""
    ticket, columns = "", None
    for number, cells in sheet.rows(None):
        said = [cell for cell in cells if cell]
        if columns:
            if max(columns) < len(cells) and all(cells[at] for at in columns):
                yield number, cells[columns[0]], cells[columns[1]]
        elif len(said) == 2 and _holds(said[0], "id") and said[1].lstrip("#").isdecimal():
            ticket = said[1]
        elif ticket:
            if not is_number(said[-1]):
                yield number, ticket, ": ".join(said)
        else:
            found = [
                [at for at, cell in enumerate(cells) if _holds(cell, role)] for role in ("id", "rationale")
            ]
            columns = (found[0][0], found[1][0]) if all(found) else None


def _holds(heading: str, role: str) -> bool:
    return any(each.role == role for each in read_heading(heading).meanings)
