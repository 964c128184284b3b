"""Which column of a journal holds what: by `--map`, else by its heading and its cells."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from tradelore.adapters.importers.journal.headings import MAPPABLE, Heading, read_heading
from tradelore.adapters.importers.journal.words import (
    is_blank,
    side_and_symbol,
    side_of,
    sign_of,
    state_of,
)
from tradelore.adapters.importers.reading.currencies import is_currency
from tradelore.adapters.importers.reading.numbers import is_number
from tradelore.adapters.importers.reading.table import Header, Table, column_key
from tradelore.core.domain.errors import InputError
from tradelore.core.domain.values import parse_confidence, parse_trend, parse_volatility, shown

NONE, PRICES = "none", "prices"

_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[A-Za-z.]{2,5}){0,2}")
_DAY = re.compile(r"\d{1,4}([./-])\d\d?\1\d{2,4}|\d:\d\d|[A-Za-z]{3,9}\.?,?[ -]\d")
_MOMENTS = {"opened_at": "opened_time", "closed_at": "closed_time", "date": "time"}
_SEVERAL = ("fees", "swap", "pnl", "gross_pnl", "result", "price", *_MOMENTS, *_MOMENTS.values())
_ENOUGH_HEADINGS = 3
_SAMPLE_ROWS = 500


def _parses(parse: Callable[[object], object]) -> Callable[[str], bool]:
    def fits(cell: str) -> bool:
        try:
            parse(cell)
        except ValueError:
            return False
        return True

    return fits


_FITS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("entry_price", "exit_price", "quantity", "result", "loss"), is_number),
    **dict.fromkeys(_MOMENTS, _DAY.search),
    "id": re.compile(r"#?\d+").fullmatch,
    "account": lambda cell: not is_number(cell) or (cell.isdecimal() and len(cell) > 6),
    "symbol": lambda cell: True,
    "signal": lambda cell: True,
    "side": side_of,
    "currency": lambda cell: is_currency(cell.upper()),
    "status": lambda cell: state_of(cell) or sign_of(cell) is not None,
    "sign": lambda cell: sign_of(cell) is not None or state_of(cell),
    "volatility": _parses(parse_volatility),
    "trend": _parses(parse_trend),
    "confidence": _parses(parse_confidence),
}


@dataclass(frozen=True, slots=True)
class Columns:
    names: Sequence[str]
    headings: Sequence[Heading]
    roles: dict[str, list[int]]
    """The positions of the columns that hold each thing. Only costs are ever read from several."""
    mapped: Mapping[str, str]

    def cell(self, cells: Sequence[str], role: str) -> str:
        """Empty if there is no such column, or the cell says that there is nothing."""
        cell = cells[self.roles[role][0]] if role in self.roles else ""
        return "" if is_blank(cell) else cell

    def heading(self, role: str) -> Heading:
        return self.headings[self.roles[role][0]]

    def name(self, role: str) -> str:
        return " + ".join(map(self.name_at, self.roles[role]))

    def name_at(self, position: int) -> str:
        name = " ".join(self.names[position].split())[:60]
        is_clear = name and name.isprintable() and self.names.count(self.names[position]) == 1
        return name if is_clear else f"column {position + 1}"

    def flag(self, role: str, position: int) -> str:
        """The flag that would map this column, ready for a shell."""
        name = self.name_at(position).removeprefix("column ")
        if re.search(r"""["$`\\!]""", name):
            name = str(position + 1)
        return f"--map {role}={name}" if name.isalnum() else f'--map "{role}={name}"'

    def has_side_in_symbol(self) -> bool:
        return "side" in self.roles and self.roles["side"] == self.roles.get("symbol")


def journal_header(table: Table, mapped: Mapping[str, str]) -> Header | None:
    """The row near the top with the most headings. A file with none gets numbers, if the map uses them."""
    given = {column_key(name) for name in mapped.values() if not name.isdecimal()} - {NONE, PRICES}

    def known(cells: list[str]) -> int:
        return sum(column_key(cell) in given or bool(read_heading(cell).meanings) for cell in cells)

    titled = [row for row in table.head if 2 * sum(map(is_number, row[1])) < sum(map(bool, row[1]))]
    number, cells = max(titled, key=lambda row: known(row[1]), default=(0, []))
    is_data = any(_DAY.search(cell) for cell in cells) and any(map(side_of, cells))
    if not is_data and known(cells) >= (1 if given else _ENOUGH_HEADINGS):
        return Header(table, number, cells, {})
    if not table.head or not any(map(str.isdecimal, mapped.values())):
        return None
    number, cells = table.head[0]
    if any(map(is_number, cells)):
        return Header(table, 0, [""] * max(len(cells) for _, cells in table.head), {})
    return Header(table, number, cells, {})


def find_columns(header: Header, rows: Sequence[Sequence[str]], mapped: Mapping[str, str]) -> Columns:
    headings = list(map(read_heading, header.cells))
    stated = {role: _positions(header, role, name) for role, name in mapped.items()}
    taken = {position for role in stated.keys() - {"sign", "status"} for position in stated[role]}
    samples = [
        [cells[position] for cells in rows[:_SAMPLE_ROWS] if not is_blank(cells[position])]
        for position in range(len(headings))
    ]
    found: dict[str, list[tuple[bool, int]]] = defaultdict(list)
    for position, heading in enumerate(headings):
        for role, is_doubtful in () if position in taken else heading.meanings:
            if not is_doubtful or _mostly(_FITS[role], samples[position]):
                is_clock = role in _MOMENTS and _mostly(_CLOCK.fullmatch, samples[position])
                found[_MOMENTS[role] if is_clock else role].append((is_doubtful, position))
    roles = {
        role: [position for _, position in each] if role in _SEVERAL else [min(each)[1]]
        for role, each in found.items()
    }
    roles = {role: positions for role, positions in (roles | stated).items() if positions}
    if "side" not in roles and "symbol" in roles and _mostly(side_and_symbol, samples[roles["symbol"][0]]):
        roles["side"] = roles["symbol"]
    _pair_up(roles, mapped)
    return Columns(header.cells, headings, roles, mapped)


def _mostly(fits: Callable[[str], object], cells: Sequence[str]) -> bool:
    return 2 * sum(1 for cell in cells if fits(cell)) > len(cells)


def _positions(header: Header, role: str, given: str) -> list[int]:
    if role not in MAPPABLE:
        close = get_close_matches(role, MAPPABLE, n=1)
        hint = f"did you mean {close[0]}?" if close else f"they are {', '.join(MAPPABLE)}"
        raise InputError(f"--map: {shown(role)} is not one of our names; {hint}")
    keys = list(map(column_key, header.cells))
    if given == NONE or (role, given) == ("sign", PRICES):
        return []
    is_sum = role in ("fees", "swap") and column_key(given) not in keys
    positions = []
    for name in given.split("+") if is_sum else [given]:
        key = column_key(name)
        if keys.count(key) > 1:
            flag = f"--map {role}={keys.index(key) + 1}"
            raise header.table.source.error(f"several columns are named {shown(name)}; give a number: {flag}")
        if key and key in keys:
            positions.append(keys.index(key))
        elif key.isdecimal() and len(key) < 6 and 1 <= int(key) <= len(keys):
            positions.append(int(key) - 1)
        else:
            there = ", ".join(shown(cell) for cell in header.cells[:30] if cell) or f"1 to {len(keys)}"
            raise header.table.source.error(f"has no column {shown(name)} for --map {role}; it has {there}")
    return positions


def _pair_up(roles: dict[str, list[int]], mapped: Mapping[str, str]) -> None:
    """Of two columns named Time or Price the first is the entry's. One is whichever end has no column."""
    for vague, first, second in (
        ("date", "opened_at", "closed_at"),
        ("time", "opened_time", "closed_time"),
        ("price", "entry_price", "exit_price"),
    ):
        lacking = [role for role in (first, second) if role not in roles and role not in mapped]
        if lacking and len(roles.get(vague, ())) == len(lacking):
            roles.update({role: [at] for role, at in zip(lacking, roles.pop(vague), strict=True)})
