import multiprocessing
import os
import subprocess
import sys
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw
import pytest

import tradelore
from tests.support import ask, record, tamper, trade
from tests.support import tradelore as tradelore_process
from tradelore import Book, BookError
from tradelore.service.audit.verify import verify
from tradelore.service.books import open_book
from tradelore.store import migrations

# In a process of its own: closing any handle on the file would drop this one's locks.
_COUNT = "import glob; print(sum(open(p, 'rb').read().count(b'hunter2') for p in glob.glob('book.db*')))"


@pytest.fixture
def location(tmp_path):
    return tmp_path / "book.db"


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


@pytest.mark.skipif(os.name == "nt", reason="Windows does not delete an open file")
def test_a_book_that_was_deleted_while_open_blocks(book, tmp_path):
    record(book, trade(0))
    (tmp_path / "book.db").unlink()
    assert "deleted or replaced" in ask(book).rationale


def test_a_redacted_secret_is_in_none_of_the_books_files(tmp_path):
    with tradelore.open(tmp_path / "book.db") as book:
        for number in range(300):
            ask(
                book,
                rationale=f"{'hunter2' if number % 7 == 3 else 'harmless'} {number} "
                * (1 + number % 5 * 200),
            )
        result = tradelore_process("redact", "--containing", "hunter2", "--db", tmp_path / "book.db")
        assert "Erased 43 texts" in result.stdout
        copies = subprocess.run([sys.executable, "-c", _COUNT], check=True, capture_output=True, text=True)
    assert copies.stdout.split() == ["0"]


def test_a_damaged_index_fails_verification(tmp_path):
    path = tmp_path / "book.db"
    with tradelore.open(path) as book:
        record(book, trade(0))
    with closing(apsw.Connection(str(path))) as connection:
        page = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'trades_by_signal'").get
    content, start = path.read_bytes(), (page - 1) * 4096
    path.write_bytes(content[:start] + content[start:].replace(b"breakout", b"breakoff", 1))
    with closing(open_book(path)) as service:
        assert "trades_by_signal" in verify(service).problems[0]


def verify_as_a_stranger(path):
    if not os.geteuid():
        os.setuid(65534)
    with closing(open_book(path)) as service:
        assert verify(service).verdicts == 1
        assert "memory is unavailable" in ask(Book(service)).rationale


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs POSIX permissions")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_book_in_a_folder_that_cannot_be_written_still_verifies(monkeypatch):
    # The stranger may not be able to read the checkout either.
    monkeypatch.setattr(migrations, "scripts_after", cache(migrations.scripts_after))
    with TemporaryDirectory() as folder:
        path = Path(folder, "book.db")
        with closing(open_book(path)) as service:
            ask(Book(service))
            assert verify(service).ok
        path.chmod(0o444)
        path.parent.chmod(0o555)
        child = multiprocessing.get_context("fork").Process(target=verify_as_a_stranger, args=(path,))
        child.start()
        child.join()
        path.parent.chmod(0o700)
    assert child.exitcode == 0


def test_a_named_book_commits_durably(tmp_path):
    with closing(open_book(tmp_path / "durable.db")) as service, service.writing() as writing:
        assert writing.session.one("SELECT * FROM pragma_journal_mode, pragma_synchronous") == ("wal", 2)
