"""What every store promises."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing

import pytest

import tradelore
from tests.support import ask, opened, record, tables, trade
from tradelore import Book, BookError
from tradelore.service.audit.verify import verify


def work(location, worker):
    with tradelore.open(location) as book:
        for number in range(worker, 60, 4):
            record(book, trade(number))
            assert ask(book).verdict_id
        return ask(book, intent_id="shared").verdict_id


def test_several_processes_create_and_share_one_book(service, book, location):
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as pool:
        shared_verdicts = set(pool.map(work, [location] * 4, range(4)))
    result = verify(service)
    assert (len(shared_verdicts), book.stats().closed_trades, result.verdicts, result.problems) == (
        1,
        60,
        61,
        (),
    )


def test_threads_share_one_open_book(service, book):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: (record(book, trade(number)), ask(book), book.stats()), range(40)))
    assert (verify(service).verdicts, verify(service).problems) == (40, ())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_use_its_parents_book(service, book):
    record(book, trade(0))
    child = multiprocessing.get_context("fork").Process(target=record, args=(book, trade(1)))
    child.start()
    child.join()
    record(book, trade(2))
    assert (book.stats().closed_trades, verify(service).problems) == (3, ())


def test_a_missing_book_reads_as_new_and_is_not_created(book, service):
    assert (book.stats().closed_trades, book.trades(), service.store.exists()) == (0, [], False)


def test_a_read_sees_one_snapshot_and_holds_up_no_write(book, service):
    record(book, trade(0))
    with service.reading() as reading:
        record(book, trade(1))
        assert reading.session.all("SELECT id FROM trades") == [("t0",)]


def test_a_failed_write_leaves_nothing(book, service):
    record(book, trade(0))
    before = tables(service)

    def write_and_fail():
        with service.writing() as writing:
            writing.session.run("DELETE FROM trade_rows")
            writing.session.run("INSERT INTO nowhere VALUES (1)")

    with pytest.raises(BookError):
        write_and_fail()
    assert tables(service) == before


def test_a_locked_book_blocks_entries_and_recovers_unaided(service, location):
    with closing(opened(location, wait_seconds=0.05)) as other:
        book = Book(other)
        assert ask(book).allow
        with service.writing():
            assert "locked by another process" in ask(book).rationale
            assert book.stats().closed_trades == 0
        assert ask(book).allow


def test_text_sorts_by_its_bytes(book):
    ids = ["B", "a", "a-2", "a1", "é"]
    record(book, *(trade(0, id=id) for id in ids))
    assert [each.id for each in book.trades()] == ids[::-1]


def test_a_book_that_a_newer_version_migrated_is_refused_even_while_open(book, service, location):
    record(book, trade(0))
    with service.writing() as writing:
        writing.session.run(
            "UPDATE format SET version = 999" if "://" in location else "PRAGMA user_version = 999"
        )
    assert "newer Tradelore" in ask(book).rationale
    with pytest.raises(BookError, match="newer Tradelore"):
        tradelore.open(location)
