"""The loop's engine against one real bot: the example's, with the mixin and entries of its own on demand."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import httpx
import pytest

import tradelore
from tests.adapters.engines.orders import holding, order
from tests.adapters.engines.stand_in import StandInBot
from tests.integrations.bots import PATIENCE_SECONDS, ROOT, Bot
from tests.integrations.exchange import COINS, PRICE, Exchange
from tests.support import tradelore as command
from tradelore.adapters.engines.freqtrade import Freqtrade, FreqtradeSettings
from tradelore.core.domain.errors import InputError
from tradelore.service.loop.ports import EngineFacts, RefusedError

EXAMPLE = ROOT / "examples" / "loop" / "freqtrade"
USERNAME, PASSWORD = "tradelore", "open-sesame"
STRATEGY = """
import scripted
from passive import Passive
from tradelore.integrations.freqtrade import TradeloreGate

class Shared(Passive, TradeloreGate):
    process_only_new_candles = False
    bot_loop_start = scripted.Puppet.bot_loop_start
    populate_entry_trend = scripted.Puppet.populate_entry_trend

    def custom_stake_amount(self, proposed_stake, **others):
        return super().custom_stake_amount(proposed_stake * self.script.get("stake_factor", 1), **others)
"""
RUN = """
capital = 10000
[trade]
stake = 50
hold_bars = 0
[guards]
max_bar_age_seconds = 600
[[feeds]]
kind = "files"
paths = ["BTCUSDT-1s.csv"]
[[detectors]]
kind = "own"
name = "at_par"
function = "mine.py:detect"
bars = 20
[engine]
kind = "freqtrade"
url = "{url}"
username = "tradelore"
timeout_seconds = 60
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with Exchange() as exchange, Bot(tmp_path_factory.mktemp("engine") / "bot", exchange) as bot:
        shutil.copytree(EXAMPLE / "strategies", bot.folder / "strategies", dirs_exist_ok=True)
        (bot.folder / "strategies" / "shared.py").write_text(STRATEGY)
        bot.config |= json.loads((EXAMPLE / "config.json").read_text()) | {"strategy": "Shared"}
        bot.config["api_server"] |= {"listen_port": port, "password": PASSWORD, "jwt_secret_key": "k" * 32}
        bot.config["tradelore"] = {"db": "book.db", "deadline_seconds": 30}
        bot.coins, bot.url = COINS, f"http://127.0.0.1:{port}"
        bot.start()
        bot.wait_loops(0)
        yield bot


@pytest.fixture
def bot(running):
    """Each test finds it running and flat."""
    yield running
    running.script(entries={}, stake_factor=1)
    running.exchange.prices |= dict.fromkeys(COINS, PRICE)
    operate(running, "start")
    operate(running, "forceexit", tradeid="all")


@pytest.fixture
def engine(bot):
    return connect(bot)


def connect(bot, password=PASSWORD):
    return Freqtrade(FreqtradeSettings(url=bot.url, username=USERNAME, timeout_seconds=60), password)


def operate(bot, route, method="POST", **fields):
    with httpx.Client(auth=(USERNAME, PASSWORD), timeout=PATIENCE_SECONDS, trust_env=False) as client:
        return client.request(method, f"{bot.url}/api/v1/{route}", json=fields).raise_for_status().json()


def state_of(bot):
    return operate(bot, "show_config", "GET")["state"]


def reaches(bot, engine, order, state):
    bot.wait_for(lambda: holding(engine, order).state == state)
    return holding(engine, order)


def write_run(url, extra=""):
    Path("run.toml").write_text(RUN.format(url=url) + extra)
    Path("mine.py").write_text(
        'def detect(bars):\n    return ("long", 1) if bars[-1].close == 100 else None\n'
    )
    Path("BTCUSDT-1s.csv").write_text("time,open,high,low,close\n")
    append_bars(60, 100)


def append_bars(number, price):
    """Of a second each, the last of which has just closed."""
    end = int(time.time()) - 1
    with Path("BTCUSDT-1s.csv").open("a") as file:
        for second in range(end - number, end):
            file.write(f"{datetime.fromtimestamp(second, UTC)},{price},{price + 1},{price - 1},{price}\n")


@contextmanager
def looping():
    """Yields a function that waits for a condition, and fails with what the command printed."""
    arguments = [sys.executable, "-m", "tradelore", "run", "--config", "run.toml", "--db", "book.db"]
    log = Path("run.log")
    with log.open("ab") as output:
        environment = os.environ | {"TRADELORE_ENGINE_PASSWORD": PASSWORD}
        process = subprocess.Popen(arguments, stdout=output, stderr=output, env=environment)

    def wait_for(condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        return result

    try:
        yield wait_for
    finally:
        process.terminate()
        process.wait(PATIENCE_SECONDS)
    assert PASSWORD not in log.read_text()


def test_an_order_is_taken_once_found_again_by_a_new_client_and_closed_with_its_result(bot, engine):
    assert engine.facts() == EngineFacts(is_dry_run=True, currency="USDT")
    first = order("first")
    for client in (engine, engine, connect(bot)):
        client.enter(first)
    entry = reaches(bot, connect(bot), first, "open").entry
    assert (entry.price, entry.quantity, entry.stake) == (100, Decimal("0.5"), 50)

    bot.exchange.prices["BTC"] = 110
    engine.exit(first)
    engine.exit(first)
    closed = reaches(bot, connect(bot), first, "closed")
    outcome = closed.outcome
    assert (outcome.price, outcome.fees, outcome.pnl) == (110, Decimal("0.105"), Decimal("4.895"))
    assert (closed.entry, outcome.cause) == (entry, "force_exit")
    connect(bot).enter(first)
    assert len(bot.trades("enter_tag = 'tradelore:first'")) == 1


def test_the_strategys_trade_is_counted_apart_never_added_to_and_alone_in_the_mixins_book(bot, engine):
    since, ours = datetime.now(UTC), order("beside")
    engine.enter(ours)
    bot.script(tag="own", entries={"SOL": 1})
    bot.wait_for(lambda: engine.own_trades(since))
    with pytest.raises(RefusedError, match="position for SOL/USDT already open"):
        engine.enter(order("on-top", symbol="SOL/USDT"))
    assert (engine.own_trades(since), engine.own_trades(datetime.now(UTC))) == (1, 0)
    assert [trade["stake_amount"] for trade in bot.trades("is_open")] == [50, 100]
    with tradelore.open(bot.folder / "book.db") as book:
        assert [trade.signal for trade in bot.wait_for(book.trades)] == ["own"]
    assert not bot.lines("Allowed BTC")
    assert bot.lines("Allowed SOL")


def test_a_strategy_cannot_skip_the_gate_by_borrowing_the_tag(bot):
    bot.script(tag="tradelore:borrowed", entries={"XRP": 1})
    bot.wait_for(lambda: bot.lines("are for `tradelore run`"))
    bot.wait_loops(0)
    assert not bot.trades("pair = 'XRP/USDT'")


def test_neither_the_venues_minimum_nor_the_strategy_enlarges_a_stake(bot, engine):
    with pytest.raises(RefusedError, match="Failed to enter"):
        engine.enter(order("small", stake=5))
    bot.script(stake_factor=3)
    bot.wait_loops(1)
    engine.enter(tripled := order("tripled"))
    assert reaches(bot, engine, tripled, "open").entry.stake == 50


def test_a_halt_refuses_entries_while_exits_and_the_stop_loss_go_on(bot, engine):
    left, stopped, late = order("left"), order("stopped", symbol="ETH/USDT"), order("late")
    engine.enter(left)
    engine.enter(stopped)
    engine.halt()
    engine.exit(left)
    reaches(bot, engine, left, "closed")
    with pytest.raises(RefusedError, match="while it is paused"):
        engine.enter(late)
    bot.exchange.prices["ETH"] = 80
    assert reaches(bot, engine, stopped, "closed").outcome.cause == "stop_loss"
    engine.resume()
    engine.enter(late)
    reaches(bot, engine, late, "open")


def test_a_bot_that_its_operator_stopped_stays_stopped(bot, engine):
    operate(bot, "stop")
    engine.halt()
    engine.resume()
    with pytest.raises(RefusedError, match="while it is stopped"):
        engine.enter(order("unwanted"))


def test_a_wrong_password_is_named(bot):
    with pytest.raises(InputError, match="refused the user name or the password"):
        connect(bot, "another").facts()


def test_the_command_places_an_order_pauses_the_bot_on_a_halt_and_records_the_stop(bot):
    write_run(bot.url)
    with tradelore.open("book.db") as book, looping() as wait_for:
        [opened] = wait_for(book.trades)
        [placed] = bot.trades("is_open")
        assert (placed["pair"], placed["enter_tag"]) == ("BTC/USDT", f"tradelore:{opened.id}")
        assert (opened.account, opened.provenance, opened.signal) == ("loop", "paper", "at_par")
        assert 0 < opened.stake <= 50

        assert command("halt", "--db", "book.db").returncode == 0
        wait_for(lambda: state_of(bot) == "paused")
        wait_for(lambda: time.time() > opened.opened_at.timestamp() + 3)  # For a whole bar after the entry.
        bot.exchange.prices["BTC"] = 94
        append_bars(1, 94)
        [closed] = wait_for(lambda: book.trades(status="closed"))
        [left] = bot.trades(f"id = {placed['id']}")
        assert (closed.exit_price, float(closed.pnl)) == (94, pytest.approx(left["close_profit_abs"]))
        assert (left["exit_reason"], state_of(bot)) == ("force_exit", "paused")

        assert command("resume", "--db", "book.db").returncode == 0
        wait_for(lambda: state_of(bot) == "running")
    assert command("verify", "--db", "book.db").returncode == 0


def test_a_bot_that_trades_real_money_gets_an_order_only_with_allow_live():
    with StandInBot() as live:
        live.config |= {"dry_run": False, "runmode": "live"}
        write_run(live.url)
        environment = os.environ | {"TRADELORE_ENGINE_PASSWORD": PASSWORD}
        refused = command("run", "--config", "run.toml", env=environment, timeout=PATIENCE_SECONDS)
        assert (refused.returncode, live.sent("forceenter")) == (2, [])
        assert "allow_live = true" in refused.stderr

        write_run(live.url, "allow_live = true")
        with looping() as wait_for:
            wait_for(lambda: live.sent("forceenter"))
