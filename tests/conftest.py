import os
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.postgres import Postgres, programs
from tests.support import Clock, missing, opened
from tradelore import Book
from tradelore.service.audit.verify import verify

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Real broker files and candles, which are other people's and so not in the repository."""
    if not (SHARED / "samples").is_dir():
        pytest.skip("the folder of real sample files is not beside the checkout")
    return SHARED


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    """No test sees the developer's settings or book."""
    for name in [name for name in os.environ if name.startswith(("TRADELORE_", "UPSTASH_", "JGTPY_"))]:
        monkeypatch.delenv(name)
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    monkeypatch.setenv("TRADELORE_DB", str(tmp_path / "unnamed.db"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session")
def postgres():
    if programs() is None:
        missing("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """Where a new book will be. A test that uses this, or `service` or `book`, runs on both stores."""
    return (
        str(tmp_path / "book.db")
        if request.param == "sqlite"
        else request.getfixturevalue("postgres").new_book()
    )


@pytest.fixture
def service(location, tmp_path, clock):
    with closing(
        opened(location, clock=clock, durable=False, key_path=lambda _: tmp_path / "book.key")
    ) as service:
        yield service


@pytest.fixture
def book(service):
    return Book(service)


@pytest.fixture
def verified(service):
    """Whatever the test did, every verdict must follow from the log and every table must match it."""
    yield
    assert verify(service).problems == ()
