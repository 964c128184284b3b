import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.books.make import fill_book
from tests.support import (
    Clock,
    ask,
    edit,
    histories,
    hours,
    load,
    record,
    rising_candles,
    tables,
    trade,
)
from tradelore import Book, BookError
from tradelore.core.operations.configuration import SET_ALIAS, SetAlias
from tradelore.service.audit.replay import rebuild
from tradelore.service.audit.verify import verify
from tradelore.service.books import scratch_book
from tradelore.store import log
from tradelore.store.projection import DERIVED_TABLES
from tradelore.store.sqlite import blank_book

LOG_EDITS = [
    "UPDATE events SET payload = (SELECT payload FROM events WHERE sequence = 3) WHERE sequence = 4",
    "UPDATE events SET payload = 'text' WHERE sequence = 4",
    "UPDATE events SET nodes = (SELECT nodes FROM events WHERE sequence = 1) WHERE sequence = 3",
    "UPDATE events SET recorded_at = 1 WHERE sequence = 3",
    "UPDATE events SET type = 'alias.set' WHERE sequence = 3",
    "DELETE FROM events WHERE sequence = 3",
    "INSERT INTO events SELECT 1 + (SELECT count(*) FROM events), type, recorded_at, nodes, payload "
    "FROM events WHERE sequence = 3",
    "UPDATE events SET sequence = 0 WHERE sequence = 3; UPDATE events SET sequence = 3 WHERE sequence = 4; "
    "UPDATE events SET sequence = 4 WHERE sequence = 0",
    "DELETE FROM events",
    "UPDATE texts SET body = 'a better excuse'",
    "UPDATE texts SET salt = (SELECT nodes FROM events WHERE sequence = 1)",
    "DELETE FROM texts",
    "INSERT INTO texts VALUES (1, NULL, 'planted')",
]


def columns_of(table):
    """Each with its type."""
    with blank_book(lambda _: None) as session:
        return session.all("SELECT name, type FROM pragma_table_info(?)", (table,))


@pytest.fixture
def filled(service, book):
    fill_book(service)
    load(service, [trade(number) for number in range(20, 270)])
    with service.writing() as work:
        work.record("import.opened", {"files": []})
    ask(book)
    service.notary.close()  # Or a slow test would see it sign, and take that for a change.
    service.notary = None
    return service


def test_a_sound_book_verifies(filled):
    result = verify(filled)
    assert (result.ok, result.problems, result.verdicts, len(result.root)) == (True, (), 9, 64)


@pytest.mark.parametrize("table", DERIVED_TABLES)
def test_editing_any_column_or_emptying_a_table_fails_verification_until_it_is_rebuilt(
    filled, location, table
):
    before = tables(filled)
    key = DERIVED_TABLES[table]
    first_row = f"({key}) = (SELECT {key} FROM {table} ORDER BY {key} LIMIT 1)"
    changes = {
        "TEXT": "coalesce({}, '') || '1'",
        "BLOB": "(SELECT nodes FROM events WHERE sequence = 1)",
    }
    number = "coalesce({}, 0) + 1000"
    edits = [
        f"UPDATE {table} SET {name} = {changes.get(type, number).format(name)} WHERE {first_row}"
        for name, type in columns_of(table)
    ]
    # The comparison is the same code on both stores, and PostgreSQL is slow at this.
    for sql in [*edits[:: 6 if "://" in location else 1], f"DELETE FROM {table}"]:
        edit(filled, sql)
        assert [problem.partition(":")[0] for problem in verify(filled).problems] == [f"table {table}"], sql
        rebuild(filled)
    assert tables(filled) == before


def test_a_view_that_hides_trades_fails_verification(filled):
    edit(filled, "DROP VIEW trades")
    edit(filled, "CREATE VIEW trades AS SELECT * FROM trade_rows WHERE pnl != '-100'")
    assert verify(filled).problems[0].startswith("table trades: ")


def test_a_trigger_that_swallows_halts_fails_verification(book, service, location):
    ask(book)
    sqlite = "CREATE TRIGGER mute BEFORE INSERT ON halts BEGIN SELECT raise(IGNORE); END"
    edit(
        service, "CREATE RULE mute AS ON INSERT TO halts DO INSTEAD NOTHING" if "://" in location else sqlite
    )
    assert " mute " in verify(service).problems[0]


def test_a_missing_table_is_a_failed_verification_and_not_an_error(book, service):
    ask(book)
    edit(service, "DROP TABLE halts")
    assert "cannot be read" in verify(service).problems[0]


def test_an_edited_regime_fails_verification(service):
    load(service, candles=[rising_candles(150)])
    assert verify(service).ok
    edit(service, "UPDATE candles SET volatility = 'low' WHERE volatility = 'high'")
    assert verify(service).problems[0].startswith("table candles: ")


@pytest.mark.parametrize("script", LOG_EDITS)
def test_an_edited_log_fails_verification_and_is_not_rebuilt_from(filled, script):
    before = tables(filled)
    for sql in script.split("; "):
        edit(filled, sql)
    assert not verify(filled).ok
    with pytest.raises(BookError, match="nothing was rebuilt"):
        rebuild(filled)
    assert tables(filled) == before


def test_a_forged_verdict_fails_even_with_its_hash_put_right(filled):
    with filled.writing() as work:
        last = log.size(work.session)
        forged = log.event_at(work.session, last)
        forged.body.update(action="allow", stake_factor=1.0)
        work.session.run("DELETE FROM events WHERE sequence = ?", (last,))
        log.insert(work.session, forged, forged.encode())
    assert verify(filled).problems == (f"verdict v{last} does not follow from the events before it",)


def test_verifying_where_there_is_no_book_is_an_error_and_creates_none(service):
    with pytest.raises(BookError, match="there is no book"):
        verify(service)
    assert not service.store.exists()


@given(histories(), st.randoms())
def test_a_rebuild_equals_the_live_tables(trades, rng):
    clock = Clock()
    with scratch_book(clock) as service:
        book = Book(service)
        load(service, trades[::2])
        for each in trades[1::2]:
            record(book, each)
            clock.time = hours(rng.randint(0, 100))
            ask(book, volatility="mid")
            match rng.randrange(8):
                case 0:
                    book.correct_trade(each.id, pnl=-70, signal="dip")
                case 1:
                    book.invalidate_trade(each.id, reason="false")
                case 2:
                    book.activate_policy(rng.choice(["default", "loss-count"]))
                case 3:
                    service.call(SET_ALIAS, SetAlias(symbol="ETHUSDT", target=rng.choice(["BTCUSDT", "X"])))
        live = tables(service)
        assert verify(service).problems == ()
        rebuild(service)
        assert tables(service) == live
