import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import tradelore
from tests.servers import Server
from tests.support import SETUP, ask, hours, lose, tradelore_json
from tradelore import BookError, ForbiddenError, InputError, TradeloreError
from tradelore.client.protocol import ERRORS
from tradelore.core.operations.access import REVOKE_TOKEN


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served") / "book.db", wait_seconds=60) as server:
        yield server


def a_days_work(book, policy):
    """Each answer or error, without what depends on the clock or on the place in the log."""
    fill = {"symbol": "ETH/USDT", "quantity": "0.123456789012345678", "price": "2000.10"}
    steps = [
        lambda: book.activate_policy(policy),
        lambda: lose(book, 2, rationale="looked strong: ünïcödé\n"),
        lambda: ask(book, intent_id="i1", stake="950.10", currency="USDT"),
        lambda: ask(book, intent_id="i1", stake=1),
        lambda: book.open_trade(id="o", **SETUP, opened_at=hours(9), intent_id="i1", quantity=2, stake=10),
        lambda: ask(book, intent_id="i2", currency="USDT"),
        lambda: book.add_to_trade("o", stake=5, quantity=1, at=hours(10)),
        lambda: book.reduce_trade("o", quantity=1, pnl="0.10", at=hours(11)),
        lambda: book.close_trade("o", pnl=-0.3, closed_at=hours(1)),
        lambda: book.close_trade("o", pnl=-0.3, closed_at=hours(12)),
        lambda: book.close_trade("o", pnl=1),
        lambda: book.correct_trade("o", pnl="-7.00", reason="fee"),
        lambda: book.exits("o"),
        lambda: book.record_fill(id="f1", side="buy", at=hours(1), **fill),
        lambda: book.record_fill(id="f1", side="sell", at=hours(1), **fill),
        lambda: book.record_candles(symbol="X", seconds=60, candles=[(hours(0), 1, 2, 0.5, 1.5, None)]),
        lambda: book.invalidate_trade("t0", reason="never happened"),
        lambda: book.trade("missing"),
        lambda: book.recall(**SETUP, as_of=hours(100)),
        lambda: (book.heartbeat(), book.release("i1"), book.halt(), ask(book).action, book.resume()),
        book.trades,
        book.stats,
    ]
    for step in steps:
        try:
            answer = step()
        except TradeloreError as error:
            answer = type(error), str(error)
        if isinstance(answer, tradelore.Verdict):
            answer = replace(answer, verdict_id=None, receipt=None, decided_at=None, reserved_until=None)
        yield answer


def test_a_remote_book_answers_as_a_local_one_does(tmp_path):
    policy = tmp_path / "mine.toml"
    policy.write_text(
        'extends = "loss-count"\n[limits.open_positions]\nmax = 1\n'
        '[limits.exposure]\nmax = 100.5\ncurrency = "USDT"\naccount = "other"\n'
    )
    with tradelore.open("local.db") as local, Server(tmp_path / "book.db") as server:
        expected = list(a_days_work(local, policy))
        assert list(a_days_work(server.connect("operator"), policy)) == expected
    assert (expected[0], expected[2].action, expected[5].action) == (None, "resize", "block")


def test_every_error_can_cross_the_wire():
    assert set(ERRORS) == {getattr(tradelore, name) for name in tradelore.__all__ if "Error" in name} - {
        TradeloreError
    }


def test_a_bound_token_needs_no_account_and_may_name_no_other(server):
    book = server.connect(name="bound", account="mine")
    assert book.open_trade(**SETUP).account == "mine"
    with pytest.raises(ForbiddenError, match="bound to mine"):
        book.open_trade(**SETUP, account="theirs")
    assert "bound to mine" in ask(book, account="theirs").rationale


def test_a_refused_token_blocks_entries_and_says_so(server):
    book = server.connect(name="revoked")
    server.call(REVOKE_TOKEN, name="revoked")
    verdict = ask(book)
    assert (verdict.allow, verdict.reasons[0].code) == (False, "memory_unavailable")
    assert "unknown or revoked" in verdict.rationale
    with pytest.raises(ForbiddenError):
        book.stats()


def test_a_bot_starts_before_its_server_and_outlives_a_restart(tmp_path):
    with Server(tmp_path / "book.db") as server:
        server.stop()
        book = server.connect()
        assert "cannot be reached" in ask(book).rationale
        server.start()
        assert ask(book).allow
        server.stop()
        server.start()
        assert ask(book).allow


def test_an_exit_is_recorded_though_this_clock_is_behind_the_entrys(server):
    book = server.connect()
    opened = book.open_trade(**SETUP, opened_at="2190-01-01")
    assert book.close_trade(opened.id, pnl=1).closed_at == opened.opened_at


def test_threads_share_a_book_and_each_gets_its_own_answer(server):
    book = server.connect(name="threads", account="threads")

    def work(number):
        opened = book.open_trade(id=f"t{number}", **SETUP)
        return ask(book, intent_id=f"i{number}").verdict_id and book.close_trade(opened.id, pnl=number).pnl

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(80))) == list(range(80))
    assert book.stats().closed_trades == 80


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
def test_both_sides_of_a_fork_may_use_a_book(server):
    book = server.connect()

    def is_answered(side):
        return all(ask(book, intent_id=f"{side}{number}").verdict_id for number in range(30))

    assert is_answered("before")
    if not (child := os.fork()):
        try:
            os._exit(0 if is_answered("child") else 1)
        finally:
            os._exit(2)
    assert is_answered("parent")
    assert os.waitpid(child, 0)[1] == 0


def test_the_address_and_token_may_come_from_the_settings(server, tmp_path):
    with pytest.raises(InputError, match="TRADELORE_URL"):
        tradelore.connect()
    (tmp_path / ".env").write_text(f"TRADELORE_URL={server.url}/\nTRADELORE_TOKEN={server.token()}\n")
    with tradelore.connect(deadline_seconds=60) as book:
        assert ask(book).verdict_id
    with pytest.raises(BookError, match="was closed"):
        book.stats()


@pytest.mark.parametrize(
    "wrong",
    [
        {"url": "localhost:8750"},
        {"url": "http://me:hidden@localhost"},
        {"url": "http://localhost:hidden"},
        {"url": "http://localhost/?token=hidden"},
        {"token": ""},
        {"token": "hidden\nX: y"},
        {"deadline_seconds": 0},
        {"deadline_seconds": float("nan")},
    ],
)
def test_a_wrong_argument_is_named_but_not_quoted(wrong):
    with pytest.raises(InputError, match=f"^{next(iter(wrong))}: ") as raised:
        tradelore.connect(**{"url": "http://localhost", "token": "tl_x"} | wrong)
    assert "hidden" not in str(raised.value)


def test_a_client_keeps_receipts_that_the_served_book_verifies_against(tmp_path):
    with Server(tmp_path / "book.db") as server:
        book = server.connect(receipts="receipts.txt")
        receipts = [book.gate(symbol="X", side="long", signal="s", stake=1).receipt for _ in range(2)]
    assert (tmp_path / "receipts.txt").read_text().split() == receipts
    result = tradelore_json("verify", "--db", server.book, "--receipts", "receipts.txt")
    assert (result["ok"], result["signed_events"]) == (True, result["events"] - 1)
