import pytest

from tests.integrations.bots import Bot
from tests.integrations.exchange import Exchange


@pytest.fixture
def exchange():
    with Exchange() as exchange:
        yield exchange


@pytest.fixture
def bot(tmp_path, exchange):
    with Bot(tmp_path / "bot", exchange) as bot:
        yield bot
