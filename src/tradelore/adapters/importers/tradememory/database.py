"""Joins the two tables that each hold part of a trade. A torn write or a REST call filled only one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.database import Database
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.importers.reading.table import reported
from tradelore.adapters.importers.tradememory import chain, plans, trades
from tradelore.core.domain.history import MAX_IMPORT_TRADES, History, SourceTrade
from tradelore.core.domain.values import DEFAULT_ACCOUNT, shown

Rows = Mapping[object, Mapping[str, Any]]

_TELLING = {"id", "timestamp", "symbol", "direction", "strategy", "reasoning", "market_context"}
_MAX_NAMED = 1000


def read_tradememory(database: Database, options: Options) -> History | None:
    """None if the database is another program's."""
    if not database.columns("trade_records") >= _TELLING:
        return None
    source, account = database.source, options.account or DEFAULT_ACCOUNT
    records, episodes = (
        {row.get("id"): row for row in database.rows(table, columns, MAX_IMPORT_TRADES)}
        for table, columns in (("trade_records", trades.RECORD), ("episodic_memory", trades.EPISODE))
    )
    links = list(database.rows("audit_chain", chain.COLUMNS, 2 * MAX_IMPORT_TRADES))
    _report(source, chain.findings(records, episodes, links))
    kept = plans.read_plans(
        source, database.rows("prospective_memory", plans.COLUMNS, plans.MAX_ROWS), account
    )
    source.warn(
        "tradememory-protocol keeps no currency and assumes an equity of 10,000. For drawdown and sizing, "
        f"record the real balance with `tradelore account deposit {account} AMOUNT --at TIME`."
    )
    read = _trades(source, records, episodes, account, options)
    return History(source.name, "tradememory-protocol database", read, source.remarks, plans=kept)


def _trades(
    source: Source, records: Rows, episodes: Rows, account: str, options: Options
) -> Iterator[SourceTrade]:
    findings: dict[str, list[object]] = defaultdict(list)
    for id in reported(list({**records, **episodes}), options.progress):
        reader = trades.Reader(source, id, records.get(id, {}), episodes.get(id, {}), options.timezone)
        if trade := reader.trade(account):
            yield trade
        for finding in reader.findings:
            findings[finding].append(id)
    _report(source, findings)


def _report(source: Source, findings: Mapping[str, list[object]]) -> None:
    for finding, ids in findings.items():
        more = f", and {len(ids) - _MAX_NAMED:,} more" if len(ids) > _MAX_NAMED else ""
        source.warn(f"{finding} ({len(ids):,}): {', '.join(shown(id) for id in ids[:_MAX_NAMED])}{more}.")
