"""Workbooks in the XML of Excel 2003, which MetaTrader and many web exports still write."""

import re
from xml.parsers import expat

from tradelore.adapters.importers.reading.source import MAX_NESTING, TOO_DEEP, Source
from tradelore.adapters.importers.reading.table import MAX_COLUMNS, NumberCell, Row, Table, held_table
from tradelore.adapters.importers.reading.text import Text
from tradelore.adapters.importers.reading.xml import doctype_refusing_parser
from tradelore.core.domain.errors import InputError

_START = re.compile(r"<(?:\w+:)?Workbook\b[^>]{0,2000}urn:schemas-microsoft-com:office:spreadsheet")


class _Sheets:
    def __init__(self, source: Source) -> None:
        self.found: list[tuple[str, list[Row]]] = []
        self._source = source
        self._path: list[str] = []
        self._number = self._merged = 0
        self._cells: list[str] = []
        self._pieces: list[str] | None = None
        self._is_number = False

    def start(self, tag: str, given: dict[str, str]) -> None:
        name = tag.rpartition(":")[2]
        attributes = {key.rpartition(":")[2]: value for key, value in given.items()}
        self._path.append(name)
        if len(self._path) > MAX_NESTING:
            raise self._source.error(TOO_DEEP)
        if name == "Worksheet":
            self.found.append((attributes.get("Name", ""), []))
            self._number = 0
        elif name == "Row":
            self._number, self._cells, self._merged = int(attributes.get("Index", self._number + 1)), [], 0
        elif name == "Cell":
            column = int(attributes.get("Index", len(self._cells) + self._merged + 1))
            if not len(self._cells) < column <= MAX_COLUMNS:
                problem = f"has a cell out of order, or past the limit of {MAX_COLUMNS:,} columns"
                raise self._source.error(f"{problem}; export it again", f"row {self._number}")
            self._cells += [""] * (column - len(self._cells))
            self._merged = int(attributes.get("MergeAcross", 0))
        elif self._path[-2:] == ["Cell", "Data"]:  # A comment has data too.
            self._pieces, self._is_number = [], attributes.get("Type") == "Number"

    def text(self, piece: str) -> None:
        if self._pieces is not None:
            self._pieces.append(piece)

    def end(self, _: str) -> None:
        name = self._path.pop()
        if name == "Data" and self._pieces is not None:
            cell = "".join(self._pieces).strip()
            self._cells[-1], self._pieces = NumberCell(cell) if self._is_number else cell, None
        elif name == "Row" and any(self._cells):
            self.found[-1][1].append((self._number, self._cells))


def spreadsheet_tables(text: Text) -> list[Table] | None:
    """None if the text is not such a workbook."""
    if not _START.search(text.start()):
        return None
    source, document = text.source, text.whole().lstrip()
    sheets, parser = _Sheets(source), doctype_refusing_parser(source)
    parser.StartElementHandler, parser.EndElementHandler = sheets.start, sheets.end
    parser.CharacterDataHandler = sheets.text
    try:
        parser.Parse(document, True)
    except InputError:
        raise
    except (expat.ExpatError, ValueError, IndexError):
        raise source.error("is a cut-off or damaged workbook; copy or export it again") from None
    return [held_table(source, rows, name) for name, rows in sheets.found]
