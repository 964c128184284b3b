"""Finds out from its content what a file is, and hands it to the importer for that format.

Whatever is wrong with a file, the only error raised, now or while its trades are read, is InputError.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import tzinfo
from pathlib import Path

from tradelore.adapters.importers.freqtrade.backtest import read_backtests
from tradelore.adapters.importers.freqtrade.database import read_database
from tradelore.adapters.importers.ledger import read_ledger
from tradelore.adapters.importers.mt5.report import read_mt5_report
from tradelore.adapters.importers.options import DateOrder, Options, Progress
from tradelore.adapters.importers.reading.archive import json_members, member_names
from tradelore.adapters.importers.reading.database import open_database
from tradelore.adapters.importers.reading.delimited import delimited_table
from tradelore.adapters.importers.reading.markup import html_table
from tradelore.adapters.importers.reading.source import Source, open_source
from tradelore.adapters.importers.reading.table import Table
from tradelore.adapters.importers.reading.text import open_text, parse_json
from tradelore.adapters.importers.reading.workbook import WORKBOOK_MEMBER, workbook_tables
from tradelore.adapters.importers.tradememory.database import read_tradememory
from tradelore.adapters.importers.unsupported import (
    describe_archive,
    describe_json,
    describe_markup,
    refusal,
    table_refusal,
)
from tradelore.core.domain.errors import InputError
from tradelore.core.domain.history import MAX_IMPORT_TRADES, History, SourceTrade
from tradelore.core.domain.values import parse_label

# Each gives None for a table that is not in its format.
_TABLE_IMPORTERS: tuple[Callable[[Table, Options], History | None], ...] = (read_ledger, read_mt5_report)
_JSON_START = re.compile(r'\{|\[\s*[\[\]{"\d]')


def read_history(
    path: Path,
    *,
    account: str | None = None,
    timezone: tzinfo | None = None,
    date_order: DateOrder | None = None,
    progress: Progress | None = None,
) -> History:
    """The trades in a file of any supported format.

    `account` replaces the file's own. `timezone` is the zone of times that name none, and `date_order`
    settles dates like 01/02/2026. `progress` is now and then given the fraction of the file read.
    """
    try:
        account = None if account is None else parse_label(account)
    except ValueError as error:
        raise InputError(f"--account: {error}") from None
    if date_order not in (None, "dmy", "mdy"):
        raise InputError(f"--date-order: {date_order!r} is not one of dmy, mdy")
    source = open_source(path)
    history = _read(
        source, Options(account=account, timezone=timezone, date_order=date_order, progress=progress)
    )
    history.trades = _bounded(source, history.trades, progress)
    return history


def _read(source: Source, options: Options) -> History:
    if source.container == "sqlite":
        with open_database(source) as database:
            history = read_database(database, options) or read_tradememory(database, options)
        if history is None:
            raise refusal(source, "a SQLite database that is neither freqtrade's nor tradememory-protocol's")
        return history
    if source.container == "zip":
        return _read_archive(source, options)
    text = open_text(source)
    start = text.start().lstrip()
    if _JSON_START.match(start):
        document = parse_json(source, text.whole())
        if history := read_backtests(source, [document], options):
            return history
        raise refusal(source, describe_json(document))
    if not start.startswith("<"):
        return _read_tables(source, [delimited_table(text)], options)
    if kind := describe_markup(start):
        raise refusal(source, kind)
    return _read_tables(source, [html_table(text)], options)


def _read_archive(source: Source, options: Options) -> History:
    names = member_names(source)
    if WORKBOOK_MEMBER in names:
        return _read_tables(source, workbook_tables(source), options)
    documents = [parse_json(source, content, name) for name, content in json_members(source, names)]
    if history := read_backtests(source, documents, options):
        return history
    raise refusal(source, describe_archive(names))


def _read_tables(source: Source, tables: Sequence[Table], options: Options) -> History:
    for importer in _TABLE_IMPORTERS:
        found = [(table, history) for table in tables if (history := importer(table, options))]
        if len(found) > 1:
            sheets = ", ".join(repr(table.sheet) for table, _ in found)
            raise source.error(f"has trades on several sheets ({sheets}); save each as a file of its own")
        if found:
            return found[0][1]
    raise table_refusal(source, tables)


def _bounded(
    source: Source, trades: Iterable[SourceTrade], progress: Progress | None
) -> Iterator[SourceTrade]:
    count = 0
    for count, trade in enumerate(trades, 1):
        if count > MAX_IMPORT_TRADES:
            raise source.error(f"holds more than {MAX_IMPORT_TRADES:,} trades, which is the limit; split it")
        yield trade
    if not count:
        source.warn("The file holds no trades.")
    if progress:
        progress(1.0)
