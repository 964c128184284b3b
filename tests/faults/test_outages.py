"""Each outage blocks entries with its cause, in a program and through a server, and neither is restarted."""

import shutil
import subprocess
from contextlib import closing, contextmanager, suppress

import pytest

from tests.faults import writers
from tests.postgres import Postgres, programs
from tests.servers import Server, eventually
from tests.support import ask, missing, opened, record, trade
from tradelore import Book, BookError
from tradelore.service.audit.signatures import Kept
from tradelore.service.audit.verify import verify

_LONG_REASON = " ".join(str(number**5) for number in range(250))


@pytest.fixture(scope="module")
def own_postgres():
    """Other tests' server must not be stopped."""
    if programs() is None:
        missing("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@contextmanager
def small_disk(folder):
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("this user may not mount a tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(folder):
    with (folder / "filler").open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(4096))
    yield
    (folder / "filler").unlink()


def first_block(book):
    """A full disk can still take what fits in the pages that the book already has."""
    verdicts = (ask(book, rationale=_LONG_REASON) for _ in range(200))
    return next(each for each in verdicts if not each.allow)


def survives(location, folder, outage, cause):
    with (
        closing(opened(location, wait_seconds=0.2)) as service,
        Server(location, folder / "server.log", wait_seconds=0.2) as server,
    ):
        books = (Book(service), server.connect())
        before = [ask(book) for book in books]
        with outage:
            for verdict in [first_block(book) for book in books]:
                assert (verdict.verdict_id, verdict.reasons[0].code) == (None, "memory_unavailable")
                if "the server's log says why" in verdict.rationale:  # It could not check the token.
                    eventually(lambda: cause in server.log.read_text())
                else:
                    assert cause in verdict.rationale
        for number, book in enumerate(books):
            assert ask(book).allow
            record(book, trade(number, provenance="reported"))
        assert books[1].stats().closed_trades == 2
        assert verify(service, kept=Kept(receipts=tuple(each.receipt for each in before))).problems == ()


def test_a_full_disk_blocks_entries_until_there_is_space(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        survives(disk / "book.db", tmp_path, filled(disk), "the disk is full")


def test_a_book_that_is_opened_on_a_full_disk_blocks_entries_until_there_is_space(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        with closing(opened(disk / "book.db")) as service:
            ask(Book(service))
        with filled(disk):
            service = opened(disk / "book.db")
            assert "disk is full" in ask(Book(service)).rationale
        with closing(service):
            assert ask(Book(service)).allow


def test_a_file_that_may_not_grow_blocks_entries_until_it_may(tmp_path):
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("only Linux can limit another process")
    with Server(tmp_path / "book.db", tmp_path / "server.log") as server:
        book, usual = server.connect(), resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100_000, usual[1]))
        assert "disk is full" in first_block(book).rationale
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
        assert ask(book).allow
    with closing(opened(tmp_path / "book.db")) as service:
        assert verify(service).problems == ()


def test_a_locked_book_blocks_entries_until_it_is_free(location, tmp_path):
    with closing(opened(location)) as other:
        survives(location, tmp_path, other.writing(), "is locked by another process")


def test_a_full_postgres_disk_blocks_entries_until_there_is_space(own_postgres, tmp_path):
    with small_disk(own_postgres.folder / "disk") as disk:
        shutil.chown(disk, own_postgres.folder.owner())
        own_postgres.run(f"CREATE TABLESPACE small LOCATION '{disk}'")
        url = f"{own_postgres.url}?book=small&options=-cdefault_tablespace%3Dsmall"
        try:
            survives(url, tmp_path, filled(disk), "the disk is full")
        finally:
            own_postgres.run("DROP SCHEMA tradelore_small CASCADE")
            own_postgres.run("DROP TABLESPACE small")


@pytest.mark.parametrize("mode", ["fast", "immediate"], ids=["stopped", "crashed"])
def test_postgres_being_down_blocks_entries_until_it_is_back(own_postgres, tmp_path, mode):
    survives(own_postgres.new_book(), tmp_path, own_postgres.down(mode), "cannot be reached")


def test_a_write_that_postgres_crashed_under_is_not_acknowledged(own_postgres):
    def crash_in_mid_write():
        with service.writing() as work:
            work.record("halt.set", {"account": None, "rule": None, "reason": None})
            with own_postgres.down("immediate"):
                pass

    with closing(opened(own_postgres.new_book())) as service:
        with pytest.raises(BookError, match="cannot be reached"):
            crash_in_mid_write()
        assert ask(Book(service)).verdict_id == "v3"
        assert verify(service).problems == ()


def test_an_import_whose_lock_went_with_a_restart_stops_and_can_be_run_again(own_postgres):
    def restart_after_the_first_batch(share):
        if share < 0.5:
            with own_postgres.down("fast"):
                pass

    with closing(opened(own_postgres.new_book())) as service:
        with pytest.raises(BookError, match="run the import again"):
            writers.import_ledger(service, restart_after_the_first_batch)
        assert Book(service).stats().closed_trades == 0
        assert writers.import_ledger(service).added == writers.IMPORTED_TRADES
