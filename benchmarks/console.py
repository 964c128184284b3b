"""Does any page grow with the book, and do open pages slow the gate?"""

import argparse
import json
import multiprocessing
import random
import subprocess
import threading
import time
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from harness import Result, command, measured, medians, report, setup, write_ledger
from server import Caller, p99, serving

import tradelore
from tradelore.interfaces.console.routes import ROUTES
from tradelore.service.books import open_book

SMALL = 10_000
TRADES_A_VERDICT = 50
OPEN_PAGES = ("", "", "/decisions", "/approvals", "/trades", "/memory", "/whatif/scorecard", "/reports")
REFETCH_SECONDS = 1.5
"""As the pages' own script does while the log grows."""
NOT_PAGES = ("/console/events", "/console/decisions/")
OTHER_PAGES = (
    "/console/decisions/i0",
    "/console/trades/t5000",
    "/console/trades?symbol=ETHUSDT&signal=breakout&side=short",
    "/console/trades?symbol=NEVER",
    "/console/trades?view=calendar",
    "/console/decisions?symbol=NEVER",
    "/console/graph?trade=t5000&account=default",
    "/console/memory/search?query=breakout",
)


def make_book(folder: Path, trades: int) -> tuple[Path, str]:
    book, rng = folder / f"{trades}.db", random.Random(0)
    measured("import", write_ledger(folder / f"{trades}.csv", trades), "--db", book)
    with closing(open_book(book, durable=False)) as service:
        for number in range(trades // TRADES_A_VERDICT):
            tradelore.Book(service).gate(
                **setup(rng), stake=1000, intent_id=f"i{number}", rationale="A breakout."
            )
    made = command("token", "create", "--role", "operator", "--name", "me", "--json", "--db", book)
    return book, json.loads(subprocess.check_output(made))["token"]


class Reader:
    def __init__(self, url: str, token: str) -> None:
        self._connection = HTTPConnection(urlsplit(url).netloc)
        self._headers = {"Authorization": f"Bearer {token}"}

    def open(self, path: str):
        self._connection.request("GET", path, headers=self._headers)
        return self._connection.getresponse()

    def get(self, path: str) -> bytes:
        return self.open(path).read()

    def seconds_until_whole(self, path: str) -> float:
        started = time.perf_counter()
        while b"data-pending" in self.get(path):
            time.sleep(0.05)
        return time.perf_counter() - started


def pages(small: Reader, large: Reader) -> list[Result]:
    plain = [
        path for method, path, _ in ROUTES if method == "GET" and "{" not in path and path not in NOT_PAGES
    ]
    results = []
    for path in (*plain, *OTHER_PAGES):
        response = small.open(path)
        response.read()
        if response.status != 200 or "html" not in response.getheader("content-type", ""):
            if path in OTHER_PAGES:
                raise RuntimeError(f"{path} answered {response.status}")
            continue
        waits = [each.seconds_until_whole(path) for each in (small, large)]
        before, after = medians(4, partial(small.get, path), partial(large.get, path), run=5)
        detail = f"{after * 1e3:.1f} ms / {before * 1e3:.1f} ms; filled in {waits[1]:.1f} s"
        results.append(Result(f"`{path}`", after / before, 3, detail))
    return results


def keep_open(url: str, token: str, is_open) -> None:
    def watch(path: str) -> None:
        page = Reader(url, token)
        while is_open.wait():
            time.sleep(random.random() * REFETCH_SECONDS)
            with closing(Reader(url, token).open("/console/events")):
                while is_open.is_set():
                    page.get(f"/console{path}")
                    time.sleep(REFETCH_SECONDS)

    for path in OPEN_PAGES:
        threading.Thread(target=watch, args=(path,)).start()


def gate_beside_pages(url: str, token: str) -> list[Result]:
    caller, is_open, samples = Caller(url, token, 0), multiprocessing.Event(), ([], [])
    browser = multiprocessing.Process(target=keep_open, args=(url, token, is_open), daemon=True)
    browser.start()
    for turn in range(8):
        (is_open.set if turn % 2 else is_open.clear)()
        time.sleep(2 * REFETCH_SECONDS)
        until = time.monotonic() + 6
        while time.monotonic() < until:
            asked = time.perf_counter()
            caller.gate()
            samples[turn % 2].append(time.perf_counter() - asked)
            time.sleep(0.01)
    browser.kill()
    return [
        Result(
            f"{name} verdict with {len(OPEN_PAGES)} pages open, over none",
            after / before,
            target,
            f"{after * 1e3:.2f} ms / {before * 1e3:.2f} ms",
        )
        for name, figure, target in (("Median", median, 1.25), ("p99", p99, None))
        for before, after in [map(figure, samples)]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trades", type=int, default=1_000_000)
    with TemporaryDirectory() as name, ExitStack() as servers:
        books = [make_book(Path(name), trades) for trades in (SMALL, parser.parse_args().trades)]
        served = [(servers.enter_context(serving(book)), token) for book, token in books]
        report([*pages(*(Reader(*each) for each in served)), *gate_beside_pages(*served[1])])


if __name__ == "__main__":
    main()
