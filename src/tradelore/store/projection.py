"""What each event does to the tables. Live writes, `rebuild` and `verify` all come through here."""

from collections.abc import Callable, Sequence
from typing import Any

from tradelore.core.domain.errors import BookError
from tradelore.core.domain.events import Event
from tradelore.core.ledger.canonical import stable_text
from tradelore.store import fills, log, trades
from tradelore.store.contract import Session, upsert
from tradelore.store.memory import upkeep

DERIVED_TABLES = {
    "accounts": "name",
    "aliases": "symbol",
    "policies": "sequence",
    "unclosed_imports": "id",
    "trade_rows": "account, id",
    "exits": "account, trade_id, sequence",
    "fills": "account, id",
    "verdicts": "sequence",
    "refusals": "signal_key, side",
    "memory_cells": "lens, signal_key, side, volatility, symbol_key",
    "memory_snapshots": "lens, signal_key, side, size",
    "memory_changes": "sequence, signal_key, side",
}
"""Every table that the log determines, with its key."""

_PUT_ACCOUNT = upsert("accounts", ("name", "currency", "timezone"), ("name",))
_PUT_ALIAS = upsert("aliases", ("symbol", "target"), ("symbol",))
_PUT_REFUSALS = upsert(
    "refusals", ("signal_key", "side", "counted", "counted_at", "probed"), ("signal_key", "side")
)


def apply(session: Session, event: Event) -> None:
    require_known(event)
    _EFFECTS[event.type, event.version](session, event)


def require_known(event: Event) -> None:
    if (event.type, event.version) not in _EFFECTS:
        raise BookError(
            f"event {event.sequence} is a {event.type} of version {event.version}, which this Tradelore "
            "does not know; upgrade it"
        )


def clear(session: Session) -> None:
    for table in DERIVED_TABLES:
        session.run(f"DELETE FROM {table}")


def close_import(session: Session, event: Event, prepared: upkeep.Prepared | None = None) -> None:
    """`prepared` only saves time: the tables come out the same without it."""
    session.run("DELETE FROM unclosed_imports WHERE id = ?", (event.body["import"],))
    upkeep.finish_import(session, event.body["import"], prepared)
    changes: upkeep.Changes = {}
    for sequence in event.body["revisions"]:
        for row in _batch_rows(log.event_at(session, sequence)):
            _put_trade(session, row, changes)
    upkeep.refold(session, event.sequence, changes)


def trades_written_after(session: Session, sequence: int) -> set[tuple[str, str]]:
    """The account and id of each trade that a command has written since then."""
    types = [type for (type, _), effect in _EFFECTS.items() if effect is _change_trade]
    written = (event.body["trade"] for event in log.events_after(session, sequence, types))
    return {(trade["account"], trade["id"]) for trade in written}


def _nothing(session: Session, event: Event) -> None:
    """For an event that is only a record, or that takes effect through a later one."""


def _activate_policy(session: Session, event: Event) -> None:
    had_one = session.one("SELECT 1 FROM policies LIMIT 1")
    before = {lens.name for lens in upkeep.lenses(session)} if had_one else set()
    document = stable_text(event.body["policy"])
    session.run("INSERT INTO policies VALUES (?, ?, ?)", (event.sequence, event.body["version"], document))
    upkeep.change_lenses(session, before)


def _set_account(session: Session, event: Event) -> None:
    session.run(_PUT_ACCOUNT, (event.body["name"], event.body["currency"], event.body["timezone"]))


def _set_alias(session: Session, event: Event) -> None:
    symbol, target = event.body["symbol"], event.body["target"]
    if target is None:
        session.run("DELETE FROM aliases WHERE symbol = ?", (symbol,))
    else:
        session.run(_PUT_ALIAS, (symbol, target))
    upkeep.refold_symbols(session, event.sequence, [symbol])


def _change_trade(session: Session, event: Event) -> None:
    trade = event.body["trade"]
    if exit := event.body.get("exit"):
        trades.put_exit(session, trade["account"], trade["id"], event.sequence, exit)
    _change_trades(session, event, [trade], {})


def _record_fill(session: Session, event: Event) -> None:
    account = event.body["fill"]["account"]
    fills.put(session, event.body["fill"])
    for id, quantity in event.body["opened_with"].items():
        fills.set_opened_with(session, account, id, quantity)
    changes: upkeep.Changes = {}
    for id in event.body["removed"]:
        _forget(session, account, id, changes)
        trades.remove(session, account, id)
    _change_trades(session, event, event.body["trades"], changes)


def _change_trades(
    session: Session, event: Event, changed: list[dict[str, Any]], changes: upkeep.Changes
) -> None:
    rows = [[trade[name] for name in trades.COLUMNS] for trade in changed]
    for row in rows:
        _forget(session, row[trades.ACCOUNT], row[trades.ID], changes)
        trades.put(session, row)
    finished = [row for row in rows if trades.keys_of(row).learned_at is not None]
    if len(finished) == 1 and not changes:
        stored = trades.StoredTrade(trades.FORMAT.decode(finished[0], {}), tuple(finished[0]))
        upkeep.learn(session, event.sequence, stored.trade)
    elif finished or changes:
        for row in finished:
            _include(changes, row, trades.keys_of(row))
        upkeep.refold(session, event.sequence, changes)


def _put_trade(session: Session, row: Sequence[Any], changes: upkeep.Changes) -> None:
    _forget(session, row[trades.ACCOUNT], row[trades.ID], changes)
    trades.put(session, row)
    _include(changes, row, trades.keys_of(row))


def _forget(session: Session, account: str, id: str, changes: upkeep.Changes) -> None:
    """Note that whatever memory knew of this trade no longer holds."""
    sql = "SELECT signal_key, side, learned_at FROM trade_rows WHERE account = ? AND id = ?"
    for signal, side, learned_at in session.all(sql, (account, id)):
        upkeep.include(changes, (signal, side), learned_at)


def _include(changes: upkeep.Changes, row: Sequence[Any], keys: trades.Keys) -> None:
    upkeep.include(changes, (keys.signal_key, row[trades.SIDE]), keys.learned_at)


def _open_import(session: Session, event: Event) -> None:
    session.run("INSERT INTO unclosed_imports VALUES (?)", (event.sequence,))


def _stage_trades(session: Session, event: Event) -> None:
    rows = _batch_rows(event)
    keys = list(map(trades.keys_of, rows))
    trades.stage(session, rows, keys, event.body["import"])
    changes: upkeep.Changes = {}
    for row, key in zip(rows, keys, strict=True):
        _include(changes, row, key)
    upkeep.note(session, event.body["import"], changes)


def _batch_rows(event: Event) -> list[list[Any]]:
    if tuple(event.body["columns"]) != trades.COLUMNS:
        raise BookError(
            f"event {event.sequence} has trade columns that this Tradelore does not know; upgrade it"
        )
    rows: list[list[Any]] = event.body["rows"]
    return rows


def _record_verdict(session: Session, event: Event) -> None:
    session.run("INSERT INTO verdicts VALUES (?, ?)", (event.sequence, event.body["intent"]["id"]))
    facts, refusals = event.body["facts"], event.body["refusals"]
    if refusals != facts["refusals"]:
        session.run(_PUT_REFUSALS, (*facts["setup"][:2], *refusals))


_EFFECTS: dict[tuple[str, int], Callable[[Session, Event], None]] = {
    ("book.created", 1): _nothing,
    ("policy.activated", 1): _activate_policy,
    ("account.set", 1): _set_account,
    ("alias.set", 1): _set_alias,
    ("trade.recorded", 1): _change_trade,
    ("trade.opened", 1): _change_trade,
    ("trade.exited", 1): _change_trade,
    ("trade.corrected", 1): _change_trade,
    ("trade.invalidated", 1): _change_trade,
    ("fill.recorded", 1): _record_fill,
    ("import.opened", 1): _open_import,
    ("import.added", 1): _stage_trades,
    ("import.revised", 1): _nothing,
    ("import.closed", 1): close_import,
    ("verdict.issued", 1): _record_verdict,
}
