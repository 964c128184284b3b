from contextlib import closing

import pytest

from tests.interfaces.mcp.agents import in_process
from tests.servers import Server
from tests.support import opened


@pytest.fixture
def local(tmp_path, clock):
    """A SQLite book. The tools are thin, so only those with queries of their own run on both stores."""
    with closing(opened(tmp_path / "book.db", clock=clock, durable=False)) as service:
        yield service


@pytest.fixture
def agent(local):
    with in_process(local) as agent:
        yield agent


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """Its tests keep apart by account and signal."""
    with Server(tmp_path_factory.mktemp("mcp") / "book.db") as server:
        yield server
