import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from hashlib import sha256

import pytest

from tests.support import book_of, event_types
from tradelore.adapters.importers.detect import read_history
from tradelore.service.imports.histories import import_histories
from tradelore.service.imports.undo import undo_import

SCHEMA = """
CREATE TABLE trade_records (id TEXT, timestamp TEXT, symbol TEXT, direction TEXT, lot_size REAL,
    strategy TEXT, confidence REAL, reasoning TEXT, market_context TEXT, exit_timestamp TEXT,
    exit_price REAL, pnl REAL, pnl_r REAL, hold_duration INTEGER, lessons TEXT);
CREATE TABLE episodic_memory (id TEXT, timestamp TEXT, context_json TEXT, context_regime TEXT,
    context_atr_d1 REAL, strategy TEXT, direction TEXT, entry_price REAL, pnl REAL,
    hold_duration_seconds INTEGER, reflection TEXT, created_at TEXT);
CREATE TABLE audit_chain (record_id TEXT, sequence_num INTEGER, content_hash TEXT, prev_hash TEXT,
    data_hash TEXT);
CREATE TABLE prospective_memory (id TEXT, trigger_condition TEXT, planned_action TEXT, status TEXT,
    priority REAL, expiry TEXT, reasoning TEXT);
"""
STAMP = "2025-03-04T12:00:00+00:00"


def insert(database, table, **row):
    database.execute(
        f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
    )


@pytest.fixture
def peer(tmp_path):
    """Three remembered trades, chained as the notes on its format say."""
    with closing(sqlite3.connect(tmp_path / "peer.db", isolation_level=None)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {SCHEMA}")
        previous = "0" * 64
        for number, id in enumerate("abc", 1):
            shared = {"timestamp": STAMP, "direction": "long", "strategy": "Dip"}
            stated = shared | {"symbol": "XAUUSD", "confidence": 1, "reasoning": "倫敦 open"}
            context = {"description": "倫敦 open", "entry_price": 2000.5}
            hashed = json.dumps(stated | {"trade_id": id, "market_context": context}, sort_keys=True)
            content = sha256(hashed.encode()).hexdigest()
            link = sha256((previous + content).encode()).hexdigest()
            outcome = {"pnl": -10.5, "pnl_r": -1, "exit_price": 1990, "lot_size": 0, "lessons": "too early"}
            insert(database, "trade_records", id=id, **stated, **outcome, market_context=json.dumps(context))
            episode = {"context_regime": "ranging", "context_atr_d1": 30, "hold_duration_seconds": 3600}
            episode |= {"context_json": '{"symbol": "XAUUSD", "dqs_score": NaN}', "reflection": "too early"}
            insert(database, "episodic_memory", id=id, **shared, **episode, pnl=-10.5, created_at=STAMP)
            hashes = {"content_hash": content, "prev_hash": previous, "data_hash": link}
            insert(database, "audit_chain", record_id=id, sequence_num=number, **hashes)
            previous = link
        yield database


def read(tmp_path):
    history = read_history(tmp_path / "peer.db")
    trades = {each.trade.id: each.trade for each in history.trades}
    return trades, [warning for warning in history.remarks.warnings if "deposit" not in warning]


def test_a_remembered_trade_is_put_together_from_both_tables(peer, tmp_path):
    trades, warnings = read(tmp_path)
    trade, closed_at = trades["a"], datetime(2025, 3, 4, 12, tzinfo=UTC)
    assert (len(trades), warnings) == (3, [])
    assert (trade.opened_at, trade.closed_at) == (closed_at - timedelta(hours=1), closed_at)
    assert (trade.pnl, trade.entry_price, trade.quantity) == (Decimal("-10.5"), Decimal("2000.5"), None)
    assert (trade.trend, trade.atr, trade.rationale, trade.notes) == ("flat", 30, "倫敦 open", "too early")


@pytest.mark.parametrize(
    ("sql", "finding"),
    [
        ("UPDATE trade_records SET reasoning = 'x' WHERE id = 'b'", "do not match their stored hash"),
        ("UPDATE trade_records SET market_context = '{' WHERE id = 'b'", "do not match their stored hash"),
        ("UPDATE trade_records SET pnl = -1 WHERE id = 'b'", "two stored results differ"),
        ("DELETE FROM trade_records WHERE id = 'b'", "no longer has"),
        ("DELETE FROM audit_chain WHERE record_id = 'b'", "no stored hash"),
        ("UPDATE audit_chain SET content_hash = 'f' WHERE record_id = 'b'", "chain is broken"),
        ("UPDATE trade_records SET confidence = 85 WHERE id = 'b'", "confidence makes no sense"),
        ("UPDATE trade_records SET timestamp = 'soon' WHERE id = 'b'", "timestamp makes no sense"),
        ("UPDATE trade_records SET pnl_r = 2 WHERE id = 'b'", "other sign"),
    ],
)
def test_a_changed_or_senseless_row_is_named_and_still_imported(peer, tmp_path, sql, finding):
    peer.execute(sql)
    trades, warnings = read(tmp_path)
    assert len(trades) == 3
    assert [warning for warning in warnings if finding in warning and warning.endswith("(1): 'b'.")]


def test_an_infinite_result_is_left_out_and_a_decision_without_one_is_open(peer, tmp_path):
    peer.execute("UPDATE trade_records SET pnl = 9e999 WHERE id = 'a'")
    peer.execute("UPDATE trade_records SET pnl = NULL WHERE id = 'b'")
    peer.execute("DELETE FROM episodic_memory")
    peer.execute("UPDATE trade_records SET exit_timestamp = '2025-03-05T00:00:00Z' WHERE id = 'c'")
    trades, warnings = read(tmp_path)
    assert {id: (each.status, each.opened_at.hour) for id, each in trades.items()} == {
        "b": ("open", 12),
        "c": ("closed", 12),
    }
    assert "Trades left out" in warnings[0]


def test_active_plans_come_along_once_and_bind_until_the_agent_cancels_them(
    peer, tmp_path, service, verified
):
    skip, later = '{"type": "skip_trade"}', "2090-01-01T00:00:00Z"
    for id, condition, status, expiry in (
        ("kept", '{"regime": "ranging", "atr_d1_max": 35}', "active", later),
        ("odd", '{"moon": "full"}', "active", None),
        ("old", "{}", "active", "2001-01-01T00:00:00Z"),
        ("ended", "{}", "expired", later),
    ):
        terms = {"trigger_condition": condition, "planned_action": skip, "status": status, "expiry": expiry}
        insert(peer, "prospective_memory", id=id, **terms, reasoning="chop")
    imported = import_histories(service, [read_history(tmp_path / "peer.db")])
    assert (imported.added, imported.plans) == (3, 1)
    assert "Plan 'odd' was left out: trigger.moon: unknown key" in imported.warnings[0]
    agent = book_of(service, "agent")
    entry = {"symbol": "EURUSD", "side": "long", "signal": "new", "stake": 1, "trend": "flat"}
    assert [agent.gate(**entry, atr=atr).allow for atr in (30, 40)] == [False, True]
    agent.cancel_plan("kept")
    before = event_types(service)
    assert import_histories(service, [read_history(tmp_path / "peer.db")]).plans == 0
    assert event_types(service) == before
    undo_import(service, None)
    assert import_histories(service, [read_history(tmp_path / "peer.db")]).plans == 1
