"""Verdicts over HTTP: against a bare request and bare commits, under load, and during a large import."""

import argparse
import json
import random
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from harness import Result, bare_commit, command, measured, medians, report, setup, write_ledger

import tradelore
from tradelore.client.remote import DEFAULT_DEADLINE_SECONDS

SMALL = 1000
CLIENTS = (1, 8, 32)
PAUSE_SECONDS = 0.02
"""Between the verdicts that are asked for during the import."""


@contextmanager
def serving(book: Path) -> Iterator[str]:
    """With the default settings, so every request is logged and counted."""
    arguments = command("serve", "--port", 0, "--json", "--db", book)
    with (
        book.with_suffix(".log").open("wb") as log,
        subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=log) as server,
    ):
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


class Caller:
    """One kept-alive connection, and no more of a client than that."""

    def __init__(self, url: str, token: str, seed: int) -> None:
        self._connection = HTTPConnection(urlsplit(url).netloc)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        rng = random.Random(seed)
        self._bodies = [json.dumps({**setup(rng), "stake": 1000}).encode() for _ in range(500)]
        self._choose = rng.choice

    def health(self) -> None:
        self._connection.request("GET", "/health")
        self._connection.getresponse().read()

    def gate(self) -> None:
        self._connection.request("POST", "/gate", self._choose(self._bodies), self._headers)
        reply = self._connection.getresponse().read()
        if b'"verdict_id":"' not in reply:
            raise RuntimeError(f"a verdict was not logged: {reply.decode()}")


def floor(folder: Path, url: str, token: str) -> Result:
    caller = Caller(url, token, 0)
    commit, health, gate = medians(100, bare_commit(folder / "bare.db"), caller.health, caller.gate)
    detail = f"({gate * 1e6:.0f} µs - {health * 1e6:.0f} µs) / {commit * 1e6:.0f} µs"
    return Result(
        "Median POST /gate beyond GET /health, in bare commits", (gate - health) / commit, 6, detail
    )


def keep_asking(url: str, token: str, start: float, seconds: float, seed: int) -> list[float]:
    caller, samples = Caller(url, token, seed), []
    caller.health()
    time.sleep(max(start - time.time(), 0))
    while time.time() < start + seconds:
        asked = time.perf_counter()
        caller.gate()
        samples.append(time.perf_counter() - asked)
    return samples


def under_load(url: str, token: str, clients: int, seconds: float) -> list[Result]:
    """Each client is a process, and all share one token."""
    with ProcessPoolExecutor(clients) as pool:
        list(pool.map(time.sleep, [0.5] * clients))
        runs = pool.map(partial(keep_asking, url, token, time.time() + 1, seconds), range(clients))
        samples = [sample for run in runs for sample in run]
    who = "1 client" if clients == 1 else f"{clients} clients"
    return [
        Result(f"p99 with {who}, ms", p99(samples) * 1e3, None, f"median {median(samples) * 1e3:.2f} ms"),
        Result(f"Verdicts a second with {who}", len(samples) / seconds, None, f"{len(samples):,} verdicts"),
    ]


def during_import(folder: Path, url: str, token: str, trades: int) -> Result:
    ledger = write_ledger(folder / "large.csv", trades)
    rng, samples, missed = random.Random(1), [], 0
    with tradelore.connect(url, token=token, spool=folder / "spool") as book, ThreadPoolExecutor(1) as pool:
        importing = pool.submit(measured, "import", ledger, "--account", "large", "--db", folder / "book.db")
        while not importing.done():
            asked = time.perf_counter()
            missed += book.gate(**setup(rng), stake=1000).verdict_id is None
            samples.append(time.perf_counter() - asked)
            time.sleep(PAUSE_SECONDS)
        seconds, _ = importing.result()
    name = f"Verdicts that miss their {DEFAULT_DEADLINE_SECONDS:g} s while {trades:,} trades are imported"
    times = f"p99 {p99(samples) * 1e3:.0f} ms, slowest {max(samples) * 1e3:.0f} ms"
    return Result(name, missed, 0, f"{len(samples):,} verdicts in {seconds:.0f} s; {times}")


def p99(samples: list[float]) -> float:
    return quantiles(samples, n=100, method="inclusive")[-1]


def run(folder: Path, trades: int, seconds: float) -> list[Result]:
    book = folder / "book.db"
    measured("import", write_ledger(folder / "small.csv", SMALL), "--db", book)
    creating = command("token", "create", "--role", "agent", "--name", "bot", "--json", "--db", book)
    token = json.loads(subprocess.check_output(creating))["token"]
    with serving(book) as url:
        return [
            floor(folder, url, token),
            *(result for clients in CLIENTS for result in under_load(url, token, clients, seconds)),
            during_import(folder, url, token, trades),
        ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trades", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=float, default=10, help="how long each number of clients asks")
    parser.add_argument(
        "--folder", type=Path, help="work on this folder's disk; the default is the current one"
    )
    arguments = parser.parse_args()
    with TemporaryDirectory(dir=arguments.folder or ".") as scratch:
        report(run(Path(scratch).absolute(), arguments.trades, arguments.seconds))
