"""Real freqtrade, in its own environment, in a folder made from the example."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp
from zipfile import ZipFile

import pytest

from tests.integrations.exchange import COINS

ROOT = Path(__file__).parents[2]
SCRIPTS = ROOT / ".venv-freqtrade" / ("Scripts" if os.name == "nt" else "bin")
FIRST_CANDLE = datetime(2025, 1, 1, tzinfo=UTC)
PATIENCE_SECONDS = 180

_FIXTURES = Path(__file__).with_name("userdir")


def freqtrade_command():
    command = shutil.which("freqtrade", path=SCRIPTS)
    if command is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("freqtrade is not installed in .venv-freqtrade; `python run.py test` installs it")
    return command


class Bot:
    """`config` is laid over the example's when freqtrade starts; a value of None takes a key out."""

    def __init__(self, folder, exchange):
        self.command = freqtrade_command()
        self.folder = folder
        self.exchange = exchange
        self.config = {"dataformat_ohlcv": "json", "internals": {"process_throttle_secs": 1}}
        self.coins = COINS[:2]
        self.futures = False
        self.database = folder / "tradesv3.dryrun.sqlite"
        self._process = None
        self._script = {}
        shutil.copytree(ROOT / "examples" / "freqtrade", folder)
        shutil.copytree(_FIXTURES / "strategies", folder / "strategies", dirs_exist_ok=True)
        self.temporary = Path(mkdtemp())  # Short, since hyperopt puts a Unix socket in it.
        (folder / "log").touch()
        self.script()

    def pair(self, coin):
        return f"{coin}/USDT:USDT" if self.futures else f"{coin}/USDT"

    def write_candles(self, coin, closes):
        """Hourly candles from FIRST_CANDLE, each opening at the close before it."""
        start = int(FIRST_CANDLE.timestamp())
        rows = [
            [
                (start + 3600 * hour) * 1000,
                opening,
                max(opening, close) + 0.3,
                min(opening, close) - 0.3,
                close,
                1000,
            ]
            for hour, (opening, close) in enumerate(zip([closes[0], *closes], closes, strict=False))
        ]
        files = {f"{coin}_USDT-1h": rows}
        if self.futures:
            funding = [[row[0], 0.0001, 0, 0, 0, 0] for row in rows[::8]]
            kinds = {"futures": rows, "mark": rows, "funding_rate": funding}
            files = {f"futures/{coin}_USDT_USDT-1h-{kind}": each for kind, each in kinds.items()}
        for name, content in files.items():
            path = self.folder / "data" / "binance" / f"{name}.json"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(content))

    def script(self, **changes):
        """Tell the strategy `Scripted` what to want."""
        self._script |= changes
        (self.folder / "script.partial").write_text(json.dumps(self._script))
        (self.folder / "script.partial").replace(self.folder / "script.json")

    def prepare(self):
        """Write the config. Returns the arguments of `subprocess` for a command that runs freqtrade."""
        config = json.loads((ROOT / "examples" / "freqtrade" / "config.json").read_text()) | self.config
        pairs = {"pair_whitelist": [self.pair(coin) for coin in self.coins]}
        config["exchange"] = self.exchange.config(futures=self.futures) | pairs
        if self.futures:
            config |= {"trading_mode": "futures", "margin_mode": "isolated"}
        kept = {key: value for key, value in config.items() if value is not None}
        (self.folder / "config.json").write_text(json.dumps(kept))
        inherited = ("PATH", "SYSTEMROOT", "PYTHONPYCACHEPREFIX", "XDG_DATA_HOME", "XDG_CONFIG_HOME")
        environment = {name: os.environ[name] for name in inherited if name in os.environ} | {
            "PYTHONPATH": str(_FIXTURES / "loopback"),
            "TMPDIR": str(self.temporary),
            "COLUMNS": "2000",
            "OMP_NUM_THREADS": "1",
        }
        return {"cwd": self.folder, "env": environment, "stdin": subprocess.DEVNULL}

    def start(self, subcommand="trade", *arguments):
        with (self.folder / "log").open("ab") as log:
            command = [self.command, subcommand, "--userdir", ".", *arguments]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self.prepare())

    def run(self, subcommand, *arguments):
        self.start(subcommand, *arguments)
        assert self._process.wait(PATIENCE_SECONDS) == 0, self.log[-5000:]

    def backtest(self, *strategies):
        """Each strategy's trades, as freqtrade exports them."""
        self.run("backtesting", "--cache", "none", "--timeframe", "1h", "--strategy-list", *strategies)
        path = max((self.folder / "backtest_results").glob("*.zip"))
        with ZipFile(path) as archive:
            results = json.loads(archive.read(f"{path.stem}.json"))["strategy"]
        return {name: result["trades"] for name, result in results.items()}

    def stop_between_fills(self):
        """freqtrade stops wherever the signal finds it, and a half-booked fill then corrupts its trade."""
        self.wait_loops(0)
        self.stop()

    def stop(self, how=signal.SIGTERM):
        """Python drops an interrupt that arrives during a finalizer, so one signal may not do."""
        for each in (how, how, signal.SIGKILL):
            if self._process and self._process.poll() is None:
                self._process.send_signal(each)
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(20)

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def lines(self, words):
        return [line for line in self.log.splitlines() if words in line]

    def trades(self, where="1"):
        """Rows of the bot's own database."""
        if not self.lines("Changing state to: RUNNING"):
            return []
        with closing(sqlite3.connect(self.database, timeout=PATIENCE_SECONDS)) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(f"SELECT * FROM trades WHERE {where} ORDER BY id")]

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            assert self._process.poll() is None, f"freqtrade ended:\n{self.log[-5000:]}"
            assert time.monotonic() < deadline, f"it never happened:\n{self.log[-5000:]}"
            time.sleep(0.05)
        return result

    def wait_loops(self, loops):
        """For showing that something does not happen. `Scripted` logs each loop."""
        target = len(self.lines("Scripted loop")) + loops + 1
        self.wait_for(lambda: len(self.lines("Scripted loop")) >= target)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.temporary)
        assert not self.lines("OUTSIDE HOST")
