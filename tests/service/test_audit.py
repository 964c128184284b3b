import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.books.make import fill_book
from tests.support import Clock, ask, histories, hours, load, record, tables, tamper, trade
from tradelore import Book, BookError
from tradelore.core.operations.configuration import SET_ALIAS, SetAlias
from tradelore.service.audit import rebuild, verify
from tradelore.service.books import scratch_book
from tradelore.store import log
from tradelore.store.projection import DERIVED_TABLES

TABLE_EDITS = {
    "accounts": "UPDATE accounts SET currency = 'EUR'",
    "aliases": "DELETE FROM aliases",
    "policies": "UPDATE policies SET document = replace(document, '-0.05', '-9.0')",
    "tokens": "UPDATE tokens SET role = 'operator'",
    "halts": "DELETE FROM halts",
    "resets": "UPDATE resets SET at = at + 1",
    "transfers": "UPDATE transfers SET amount = '1000000'",
    "feeds": "UPDATE feeds SET seen_at = seen_at + 1",
    "adds": "UPDATE adds SET stake = '1'",
    "reservations": "DELETE FROM reservations",
    "shadows": "DELETE FROM shadows",
    "tracks": "DELETE FROM tracks",
    "unclosed_imports": "INSERT INTO unclosed_imports SELECT max(import_id) FROM trade_rows",
    "trade_rows": "UPDATE trade_rows SET pnl = '100' WHERE id = 't3'",
    "exits": "UPDATE exits SET pnl = '0'",
    "fills": "UPDATE fills SET price = '1'",
    "verdicts": "DELETE FROM verdicts",
    "refusals": "UPDATE refusals SET counted = 3",
    "memory_cells": "DELETE FROM memory_cells WHERE volatility = '*'",
    "memory_snapshots": "DELETE FROM memory_snapshots",
    "memory_changes": "UPDATE memory_changes SET since = 0",
}
LOG_EDITS = [
    "UPDATE events SET payload = CAST(replace(CAST(payload AS TEXT), '-100', '100') AS BLOB) "
    "WHERE type = 'import.added'",
    "UPDATE events SET payload = 'text' WHERE sequence = 4",
    "UPDATE events SET nodes = zeroblob(32) WHERE sequence = 3",
    "UPDATE events SET recorded_at = 1 WHERE sequence = 3",
    "UPDATE events SET type = 'alias.set' WHERE sequence = 3",
    "DELETE FROM events WHERE sequence = 3",
    "DELETE FROM events",
    "UPDATE texts SET body = 'a better excuse'",
    "DELETE FROM texts",
    "INSERT INTO texts VALUES (1, x'00', 'planted')",
]


@pytest.fixture
def filled(service, book):
    fill_book(service)
    load(service, [trade(number) for number in range(20, 300)])
    ask(book)
    return service


def test_a_sound_book_verifies(filled):
    result = verify(filled)
    assert (result.ok, result.problems, result.verdicts, len(result.root)) == (True, (), 7, 64)


@pytest.mark.parametrize("table", DERIVED_TABLES)
def test_an_edited_table_fails_verification_until_it_is_rebuilt(filled, table):
    before = tables(filled)
    assert tamper(filled.store.name, TABLE_EDITS[table])
    (problem,) = verify(filled).problems
    assert problem.startswith(f"table {table}: ")
    rebuild(filled)
    assert tables(filled) == before


@pytest.mark.parametrize("edit", LOG_EDITS)
def test_an_edited_log_fails_verification_and_is_not_rebuilt_from(filled, edit):
    before = tables(filled)
    assert tamper(filled.store.name, edit)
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
