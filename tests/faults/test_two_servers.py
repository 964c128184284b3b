from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import Barrier

import pytest

from tests.servers import PATIENCE_SECONDS, Server
from tests.support import SETUP, activate, ask, opened, tables
from tradelore.service.audit.verify import verify

CLIENTS = 12
ROUNDS = 8
POLICY = "[limits]\nreservation_seconds = 3600\nopen_positions.max = 3\nexposure.max = 2500"


@pytest.fixture
def location(postgres):
    return postgres.new_book()


@pytest.fixture
def clients(location, tmp_path):
    """Every other one talks to the second server."""
    with ExitStack() as stack:
        servers = [
            stack.enter_context(Server(location, tmp_path / f"{name}.log", wait_seconds=PATIENCE_SECONDS))
            for name in ("one", "other")
        ]
        yield [servers[number % 2].connect(name=f"bot-{number}") for number in range(CLIENTS)]


def race(clients, action):
    start = Barrier(len(clients))

    def run(client):
        start.wait(PATIENCE_SECONDS)
        return action(client)

    with ThreadPoolExecutor(len(clients)) as threads:
        return list(threads.map(run, clients))


def test_two_servers_never_breach_a_shared_limit_and_leave_one_gapless_log(location, clients):
    with closing(opened(location)) as service:
        activate(service, POLICY)
        for _ in range(ROUNDS):
            verdicts = race(clients, ask)
            assert all(each.verdict_id for each in verdicts)
            allowed = [each for each in verdicts if each.allow]
            assert sorted(each.stake for each in allowed) == [500, 1000, 1000]
            for client, verdict in zip(clients, allowed, strict=False):
                client.open_trade(**SETUP, id=verdict.intent_id, intent_id=verdict.intent_id)
            assert not any(each.allow for each in race(clients[:4], ask))
            for client, verdict in zip(reversed(clients), allowed, strict=False):
                client.close_trade(verdict.intent_id, pnl=1)
        retries = race(clients, lambda client: ask(client, intent_id="asked of both"))
        assert len({each.receipt for each in retries}) == 1
        sequences = [row[0] for row in tables(service, "events")["events"]]
        assert sequences == list(range(1, len(sequences) + 1))
        verification = verify(service)
        assert (verification.problems, verification.verdicts) == ((), ROUNDS * (CLIENTS + 4) + 1)
