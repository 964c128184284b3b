import pytest

from tests.servers import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Shared by a module's tests, which keep apart by account, symbol or token."""
    with Server(tmp_path_factory.mktemp("served") / "book.db", allowed_hosts="gate.example.com") as server:
        yield server
