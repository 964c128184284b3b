import os
from concurrent.futures import Future
from contextlib import closing

import pytest

from tests.servers import eventually
from tests.support import call, opened, record, trade
from tradelore import Book
from tradelore.adapters.settings import load_settings
from tradelore.core.operations.audit import REDACT
from tradelore.core.operations.queries import QUERY_TRADES
from tradelore.interfaces.console import studies
from tradelore.interfaces.console.visit import _call


@pytest.fixture
def book(tmp_path):
    with closing(opened(tmp_path / "book.db")) as service:
        yield service


def test_a_study_follows_the_book_forgets_erased_text_and_outlives_its_worker(book, tmp_path, monkeypatch):
    monkeypatch.setattr(studies, "_LEAST_REST_SECONDS", 0)
    record(Book(book), trade(0, rationale="my secret"))
    with closing(studies.Studies(load_settings(db=tmp_path / "book.db"))) as kept:

        def look():
            return kept.get(book, "trades", _call, "query_trades", QUERY_TRADES.request(), book.owner)

        def settled():
            return eventually(lambda: not (study := look()).is_pending and study).value

        assert settled().total == 1
        record(Book(book), trade(1))
        assert (look().value.total, settled().total) == (1, 2)
        call(book, REDACT, containing="secret")
        assert "secret" not in repr(look())
        os.kill(*kept._worker._pool._processes, 9)
        record(Book(book), trade(2))
        assert eventually(lambda: (study := look()).value and study.value.total == 3)


def test_forgotten_studies_still_count_against_the_queue(book, tmp_path, monkeypatch):
    monkeypatch.setattr(studies, "_FIRST_WAIT_SECONDS", 0)
    kept, submitted = studies.Studies(load_settings(db=tmp_path / "book.db")), []
    monkeypatch.setattr(kept._worker, "submit", lambda *_: submitted.append(Future()) or submitted[-1])
    for key in range(3 * studies._MAX_KEPT):
        kept.get(book, key, print)
    assert len(submitted) == studies._MAX_QUEUED
