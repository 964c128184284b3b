from contextlib import closing

import pytest

from tests.core.research.backtest.samples import HOUR, walk
from tests.interfaces.mcp.agents import in_process
from tests.servers import Server
from tests.support import call, opened
from tradelore.core.operations.market import RECORD_CANDLES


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


@pytest.fixture
def series(local, clock):
    """Hourly candles of BTC/USDT up to now, in the local book."""
    series = walk(1, 2000, start=clock.time - 2000 * HOUR)
    for page in (series.candles[:1000], series.candles[1000:]):
        call(local, RECORD_CANDLES, symbol="BTC/USDT", seconds=3600, candles=page)
    return series
