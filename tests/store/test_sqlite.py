import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing

import apsw
import pytest

import tradelore
from tests.support import ask, record, tamper, trade
from tradelore import Book, BookError
from tradelore.service.audit import verify
from tradelore.service.books import open_book


def work(path, worker):
    with tradelore.open(path) as book:
        for number in range(worker, 60, 4):
            record(book, trade(number))
            assert ask(book).verdict_id
        return ask(book, intent_id="shared").verdict_id


def test_several_processes_create_and_share_one_book(service, book):
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as pool:
        shared_verdicts = set(pool.map(work, [service.store.name] * 4, range(4)))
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


def test_reading_a_missing_book_creates_nothing(book, tmp_path):
    assert (book.stats().closed_trades, book.trades()) == (0, [])
    assert list(tmp_path.iterdir()) == []


def test_a_book_from_a_newer_version_is_refused_untouched(tmp_path):
    path = tmp_path / "newer.db"
    with tradelore.open(path) as book:
        record(book, trade(0))
    tamper(path, "PRAGMA user_version = 999")
    before = path.read_bytes()
    with pytest.raises(BookError, match="newer Tradelore"):
        tradelore.open(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("kind", ["text", "database"])
def test_a_file_that_is_no_book_is_refused_untouched(tmp_path, kind):
    path = tmp_path / "other.db"
    if kind == "text":
        path.write_text("id,symbol\n" * 200)
    else:
        tamper(path, "CREATE TABLE trades (id)")
    before = path.read_bytes()
    with pytest.raises(BookError, match="not a Tradelore book"):
        tradelore.open(path)
    assert path.read_bytes() == before


def test_a_locked_book_blocks_entries_and_recovers_unaided(tmp_path):
    path = tmp_path / "locked.db"
    with Book(open_book(path, wait_seconds=0.05)) as book:
        assert ask(book).allow
        with closing(apsw.Connection(str(path))) as other:
            other.execute("BEGIN IMMEDIATE")
            assert "locked by another process" in ask(book).rationale
            assert book.stats().closed_trades == 0
        assert ask(book).allow


@pytest.mark.skipif(os.name == "nt", reason="Windows does not delete an open file")
def test_a_book_that_was_deleted_while_open_blocks(book, tmp_path):
    record(book, trade(0))
    (tmp_path / "book.db").unlink()
    assert "deleted or replaced" in ask(book).rationale


def test_a_named_book_commits_durably(tmp_path):
    with closing(open_book(tmp_path / "durable.db")) as service, service.writing() as writing:
        assert writing.session.one("SELECT * FROM pragma_journal_mode, pragma_synchronous") == ("wal", 2)
