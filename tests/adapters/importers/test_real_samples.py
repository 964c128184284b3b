"""Every real sample, judged by the check that comes with them."""

import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.adapters.importers.files import read, real_samples
from tradelore.adapters.importers.candles import read_candles
from tradelore.interfaces.cli.app import main


@pytest.fixture
def problem_with(shared, monkeypatch, capsys):
    """The check's own judge. Its commands run in this process, which saves four starts of Python a file."""

    def run(command, *, env, **_):
        monkeypatch.setattr(sys, "argv", command)
        monkeypatch.setenv("TRADELORE_DB", env["TRADELORE_DB"])
        with pytest.raises(SystemExit) as exit:
            main()
        return subprocess.CompletedProcess(command, exit.value.code or 0, *capsys.readouterr())

    judge = runpy.run_path(str(shared / "checks" / "samples.py"))["problem_with"]
    judge.__globals__["subprocess"] = SimpleNamespace(run=run, DEVNULL=subprocess.DEVNULL)
    return judge


@pytest.mark.parametrize("case", real_samples(), ids=lambda case: case["path"])
def test_a_real_sample_gives_its_own_totals_and_adds_nothing_the_second_time(shared, problem_with, case):
    assert problem_with(shared / "samples" / case["path"], case["expect"]) is None


def test_the_check_notices_a_wrong_total(shared, problem_with):
    path = shared / "samples" / "journal" / "pasted-from-broker.csv"
    assert "expected 1" in problem_with(path, {"outcome": "import", "net_pnl": {"any": 1}})


def test_real_ledgers_and_candles_are_read(shared):
    trades, warnings = read(shared / "market" / "ledgers" / "stocks.csv")
    assert trades
    assert not warnings
    assert read_candles(shared / "market" / "candles" / "SPY-1d.csv.gz")[0].candles
