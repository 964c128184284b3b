import subprocess
import sys
import time
from datetime import UTC, datetime
from decimal import Decimal

import pytest

import tradelore
from tests.servers import Server, eventually
from tests.support import SETUP, ask, hours
from tradelore import BookError, InputError, NotFoundError
from tradelore.client.spool import Spool
from tradelore.core.operations.access import REVOKE_TOKEN
from tradelore.core.operations.queries import QUERY_STATS, QUERY_TRADE

BOT = """
import sys, tradelore
url, token, name = sys.argv[1:]
book = tradelore.connect(url, token=token, spool="spool")
for number in range(20):
    book.open_trade(id=f"{name}{number}", symbol="X", side="long", quantity=3, stake=3)
    book.reduce_trade(f"{name}{number}", quantity=1, pnl=1)
    book.close_trade(f"{name}{number}", pnl=2)
print("recorded", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def server(tmp_path):
    """Not started yet."""
    server = Server(tmp_path / "book.db", wait_seconds=60)
    yield server
    server.__exit__()


@pytest.fixture
def spool(tmp_path):
    return Spool(tmp_path / "spool")


def start_bots(server):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    bots = [
        subprocess.Popen([sys.executable, "-c", BOT, server.url, server.token(), n], **pipes) for n in "ab"
    ]
    assert [bot.stdout.readline().strip() for bot in bots] == [b"recorded"] * 2
    return bots


def kill(bots):
    for bot in bots:
        with bot:
            bot.kill()


def test_outcomes_arrive_by_themselves_in_order_and_with_their_own_times(server, spool):
    book = server.connect(spool=spool.folder)
    opened = book.open_trade(**SETUP, quantity=2, stake=10)
    assert (opened.status, opened.stake) == ("open", 10)
    assert book.add_to_trade(opened.id, stake=5, quantity=1) is None
    assert book.reduce_trade(opened.id, quantity=1, pnl="0.10") is None
    assert book.close_trade(opened.id, pnl="0.20") is None
    assert book.record_fill(id="f", symbol="Y", side="buy", quantity=1, price=1, at=hours(0)) == []
    assert book.record_trade(**SETUP, closed_at=hours(1), pnl=1).opened_at is None
    recorded_by = datetime.now(UTC)
    server.start()
    eventually(lambda: not spool.names())
    trade = server.call(QUERY_TRADE, id=opened.id).trade
    assert (trade.pnl, trade.quantity, trade.opened_at) == (Decimal("0.30"), 3, opened.opened_at)
    assert trade.closed_at <= recorded_by
    assert (book.stats().closed_trades, book.stats().open_trades) == (2, 1)


def test_the_outcomes_of_killed_bots_are_in_the_book_before_the_next_verdict(server, spool):
    kill(start_bots(server))
    assert len(spool.names()) == 120
    server.start()
    verdict = ask(server.connect(spool=spool.folder), symbol="X", signal="unlabelled")
    assert "40 trades" in verdict.rationale
    assert server.call(QUERY_STATS).net_pnl == {"unknown": 120}


def test_two_bots_that_share_a_spool_record_each_outcome_once(server, spool):
    bots = start_bots(server)
    try:
        server.start()
        eventually(lambda: not spool.names())
    finally:
        kill(bots)
    stats = server.call(QUERY_STATS)
    assert (stats.closed_trades, stats.open_trades, stats.net_pnl) == (40, 0, {"unknown": 120})
    assert not spool.refused.exists()


@pytest.mark.parametrize("role", ["agent", "feed"])
def test_delivering_a_whole_spool_again_changes_nothing(server, spool, role):
    with server.connect(role, spool=spool.folder) as book:
        book.open_trade(id="t", **SETUP, quantity=2, stake=10)
        book.add_to_trade("t", stake=5, quantity=1)
        book.reduce_trade("t", quantity=1, pnl=1)
        book.close_trade("t", pnl=2)
    copies = {name: spool.read(name) for name in spool.names()}
    book = server.start().connect(role, spool=spool.folder)
    book.heartbeat()
    once = server.call(QUERY_TRADE, id="t")
    for name, content in copies.items():
        spool.write(name, content)
    book.heartbeat()
    assert server.call(QUERY_TRADE, id="t") == once
    assert not spool.refused.exists()


def test_a_refused_or_damaged_outcome_is_set_aside_and_the_rest_arrive(server, spool, caplog):
    book = server.connect(spool=spool.folder)
    book.close_trade("missing", pnl=1)
    spool.write(spool.next_name(), b"\0\0")
    book.open_trade(**SETUP)
    server.start()
    assert ask(book).allow
    assert book.stats().open_trades == 1
    refused, damaged = sorted(spool.refused.glob("*.json"))
    assert '"missing"' in refused.read_text()
    assert refused.with_suffix(".txt").read_text().startswith("NotFoundError")
    assert str(refused) in caplog.text
    assert str(damaged) in caplog.text


def test_a_refusal_that_the_caller_hears_leaves_nothing_behind(server, spool):
    with pytest.raises(NotFoundError):
        server.start().connect(spool=spool.folder).close_trade("missing", pnl=1)
    assert not list(spool.folder.iterdir())


def test_a_trade_that_cannot_be_is_refused_at_once_and_not_spooled(server, spool):
    with pytest.raises(InputError, match="before opened_at"):
        server.connect(spool=spool.folder).record_trade(
            **SETUP, opened_at=hours(2), closed_at=hours(1), pnl=1
        )
    assert not spool.names()


def test_outcomes_outlast_a_revoked_token(server, spool):
    with server.start().connect(name="old", spool=spool.folder) as book:
        server.call(REVOKE_TOKEN, name="old")
        book.open_trade(**SETUP)
    assert server.connect(name="new", spool=spool.folder).stats().open_trades == 1


def test_each_token_has_its_own_spool_unless_one_is_named(server):
    with server.connect(name="first", account="first") as book:
        book.open_trade(**SETUP)
    server.start()
    assert server.connect(name="second", account="second").trades() == []
    assert len(server.connect(name="first").trades()) == 1


def test_without_a_writable_spool_an_outcome_is_sent_or_else_raises(server, tmp_path):
    (tmp_path / "file").touch()
    book = server.connect(spool="file/spool")
    with pytest.raises(BookError, match="record this outcome again"):
        book.open_trade(**SETUP)
    server.start()
    assert book.open_trade(**SETUP).id == book.trades()[0].id


def test_outcomes_over_the_rate_are_delayed_and_not_lost(tmp_path):
    with Server(tmp_path / "book.db", requests_per_second=2) as server:
        book = tradelore.connect(server.url, token=server.token(), deadline_seconds=0.2)
        with book:
            for _ in range(25):
                book.open_trade(**SETUP)
            eventually(lambda: server.call(QUERY_STATS).open_trades == 25)


def test_order_survives_a_clock_that_is_set_back(spool, monkeypatch):
    spool.write(first := spool.next_name(), b"")
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    spool.write(second := spool.next_name(), b"")
    assert spool.names() == [first, second]
