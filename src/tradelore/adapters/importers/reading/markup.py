"""The rows of an HTML page's tables, as a browser shows them. Nothing is fetched or expanded."""

import re
from typing import Any

from tradelore.adapters.importers.reading.source import MAX_NESTING, TOO_DEEP, Source
from tradelore.adapters.importers.reading.table import Row, Table, held_table
from tradelore.adapters.importers.reading.text import Text
from tradelore.core.domain.errors import InputError

_CHUNK_CHARACTERS = 65_536
_PAGE_START = re.compile(r"<html\b", re.IGNORECASE)
_PAGE_END = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)


class _RowCollector:
    """An lxml parser target. It builds no tree, which would take many times the page's size."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._depth = 0
        self.rows: list[list[str]] = []
        self._pieces: list[str] | None = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self._source.error(TOO_DEEP)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th") and self.rows:
            hidden = "hidden" in attributes.get("class", "").split()
            self._pieces = None if hidden or _HIDDEN_STYLE.search(attributes.get("style", "")) else []

    def data(self, text: str) -> None:
        if self._pieces is not None:
            self._pieces.append(text)

    def end(self, tag: str) -> None:
        self._depth -= 1
        if tag in ("td", "th") and self._pieces is not None:
            self.rows[-1].append(" ".join("".join(self._pieces).split()))
            self._pieces = None

    def close(self) -> None:
        self._pieces = None


def html_table(text: Text) -> Table:
    """Every table on the page as one. A cell that spans columns is one cell."""
    from lxml import etree

    page = text.whole()
    if _PAGE_START.search(page) and not _PAGE_END.search(page):
        raise text.source.error("is cut off: the page has no end; copy or export it again")
    collector: Any = _RowCollector(text.source)
    parser = etree.HTMLParser(target=collector, encoding="utf-8", no_network=True)
    try:
        for start in range(0, len(page), _CHUNK_CHARACTERS):
            parser.feed(page[start : start + _CHUNK_CHARACTERS].encode())
        parser.close()
    except InputError:
        raise
    except (etree.LxmlError, ValueError):
        raise text.source.error("is not readable HTML; export it again") from None
    found: list[Row] = [(number, cells) for number, cells in enumerate(collector.rows, 1) if any(cells)]
    return held_table(text.source, found)
