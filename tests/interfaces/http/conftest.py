import pytest

from tests.servers import Server


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def server(request, tmp_path_factory):
    """Shared by a module's tests, which keep apart by account, symbol or token."""
    folder = tmp_path_factory.mktemp("served")
    book = folder / "book.db" if request.param == "sqlite" else request.getfixturevalue("postgres").new_book()
    with Server(book, folder / "server.log", allowed_hosts="gate.example.com") as server:
        yield server
