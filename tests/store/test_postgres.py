from contextlib import closing

import pytest

from tests.support import ask, opened, record, trade, tradelore
from tradelore import Book, BookError
from tradelore.service.audit.verify import verify
from tradelore.store.locations import parse_location


def test_books_in_one_database_share_neither_trades_nor_a_lock(postgres):
    with (
        closing(opened(postgres.new_book())) as one,
        closing(opened(postgres.new_book(), wait_seconds=0)) as other,
    ):
        record(Book(one), trade(0))
        with one.writing():
            assert ask(Book(other)).verdict_id == "v3"
        assert Book(other).trades() == []


def test_a_dropped_connection_is_replaced_without_refusing_an_entry(postgres):
    with closing(opened(postgres.new_book())) as service:
        ask(Book(service))
        postgres.run(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE application_name = 'tradelore'"
        )
        assert ask(Book(service)).allow


def test_an_auditor_needs_only_select(postgres):
    url = postgres.new_book()
    with closing(opened(url)) as service:
        ask(Book(service))
    schema = f"tradelore_{parse_location(url).book}"
    postgres.run(
        f"CREATE ROLE auditor LOGIN; GRANT USAGE ON SCHEMA {schema} TO auditor; "
        f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO auditor"
    )
    with closing(opened(url.replace("tradelore@", "auditor@"))) as service:
        assert verify(service).ok
        assert "check its grants" in ask(Book(service)).rationale


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://nobody:hunter2@{place}/postgres",
        "postgresql://nobody@{place}/postgres?password=hunter2",
        "postgresql://nobody:hunter2%zz@{place}/postgres",
        "postgresql://nobody:hunter2/x@{place}/postgres",
        "postgresql://nobody:hunter2?x@{place}/postgres",
        "postgresql://nobody:hunter2@{place}/postgres?book=Not;This",
    ],
)
def test_a_password_is_never_shown(postgres, url):
    for command in ("stats", "doctor"):
        result = tradelore(command, "--db", url.format(place=f"127.0.0.1:{postgres.port}"))
        assert result.returncode
        assert "hunter2" not in result.stdout + result.stderr
        assert "unexpected" not in result.stderr


def test_a_missing_database_is_named(postgres):
    url = postgres.url.removesuffix("postgres") + "gone"
    with closing(opened(url)) as service, pytest.raises(BookError, match='"gone" does not exist'):
        Book(service).stats()
