import signal
import threading

import pytest

from tests.adapters.importers.files import BOT_TRADE, write_database
from tests.support import history, trade
from tradelore import InputError
from tradelore.adapters.brokers import freqtrade
from tradelore.core.domain.errors import BrokerError


def test_an_import_can_be_tried_listed_and_undone(run, ledger):
    assert "Would add 10 trades." in run("import", ledger, "--dry-run")[1]
    assert run("imports", "list")[1] == "Nothing has been imported yet."
    id = run("import", ledger, "--json")[1]["id"]
    assert run("imports", "undo")[1] == f"Undid import {id}: removed 10 trades."
    assert "trades.csv (undone)" in run("imports", "list")[1]
    assert run("stats", "--json")[1]["closed_trades"] == 0
    assert run("imports", "undo", id)[0] == 2
    assert run("verify")[0] == 0


def test_a_bot_s_database_is_synced_once_and_is_its_account_s_heartbeat(run, tmp_path):
    (tmp_path / "stale.toml").write_text("[limits.stale_feed]\nminutes = 60\n")
    run("policy", "activate", "stale.toml")
    database = write_database([BOT_TRADE])
    entry = ("gate", "--symbol", "X", "--side", "long", "--signal", "s", "--stake", 1, "--account", "bot")
    assert run(*entry)[0] == 1
    synced = [run("sync", "freqtrade", database, "--account", "bot", "--json")[1] for _ in range(2)]
    assert [(each["added"], each["duplicates"]) for each in synced] == [(1, 0), (0, 1)]
    assert run(*entry)[0] == 0
    assert "is not a freqtrade database" in run("sync", "freqtrade", "stale.toml")[2]


@pytest.fixture
def broker(monkeypatch):
    """Answers in turn, and stops the sync with a signal during its last answer. No wait is waited out."""
    answers, waits, wait = [], [], threading.Event.wait

    def fetch(path, options):
        answer = answers.pop(0)
        if not answers and not isinstance(answer, InputError):
            signal.raise_signal(signal.SIGTERM)
        if isinstance(answer, Exception):
            raise answer
        return history(answer)

    def hurried(event, seconds=None):
        if seconds not in (77, 154, 308):
            return wait(event, seconds)
        waits.append(seconds)
        return False if answers else wait(event, seconds)

    monkeypatch.setattr(freqtrade, "fetch", fetch)
    monkeypatch.setattr(threading.Event, "wait", hurried)
    return answers, waits


def test_on_an_interval_failures_are_waited_out_and_never_show_a_secret(run, broker, monkeypatch):
    answers, waits = broker
    monkeypatch.setenv("TRADELORE_BROKER_KEY", "k3y/+")
    answers += [[trade(0)], BrokerError("GET ?key=k3y%2F%2B"), InputError("k3y/+ expired"), [trade(1)]]
    code, totals, said = run("sync", "freqtrade", "x", "--every", 77, "--json")
    assert (code, totals["added"], totals["failures"], waits) == (0, 2, 2, [77, 154, 308, 77])
    assert ("k3y" not in said, said.count("***")) == (True, 2)
    answers += [InputError("a wrong key")]
    assert run("sync", "freqtrade", "x", "--every", 77)[0] == 2
