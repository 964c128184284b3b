"""The importers of related formats. Each gives None for what is not in its format."""

from collections.abc import Callable
from typing import NamedTuple

from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.importers.reading.table import Table
from tradelore.adapters.importers.reading.text import Text
from tradelore.core.domain.history import History


class Family(NamedTuple):
    tables: tuple[Callable[[Table, Options], History | None], ...] = ()
    """For CSV, worksheets and HTML tables."""
    documents: tuple[Callable[[Source, object, Options], History | None], ...] = ()
    """For parsed JSON."""
    markup: tuple[Callable[[Text, Options], History | None], ...] = ()
    """For text that starts with `<`, before it is tried as an HTML table."""
