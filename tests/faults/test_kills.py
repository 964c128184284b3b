"""KILLS in the environment sets how many writers are killed on each store. A tenth as many imports are."""

import multiprocessing
import os
import random
import signal
import time
from contextlib import closing, suppress

import pytest

from tests.faults import writers
from tests.servers import PATIENCE_SECONDS
from tests.support import ask, opened
from tradelore import Book
from tradelore.service.audit.verify import verify
from tradelore.store import log

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it needs SIGKILL and fork")

KILLS = int(os.environ.get("KILLS", "20"))
FOUNDING_EVENTS = 2

_PRELOADED = [
    "pytest",
    "tradelore.service.books",
    "tradelore.service.imports.histories",
    "tradelore.store.postgres",
]


def killed(program, *arguments, messages, share):
    """All that it sent. It dies after so many messages, and a share of the time that the last one took."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    ours, theirs = context.Pipe()
    process = context.Process(target=program, args=(theirs, *arguments))
    process.start()
    theirs.close()
    received = []
    with ours:
        try:
            for _ in range(messages):
                started = time.perf_counter()
                assert ours.poll(PATIENCE_SECONDS)
                received.append(ours.recv())
            time.sleep(share * (time.perf_counter() - started))
        finally:
            process.kill()
            process.join()
        with suppress(EOFError):
            while True:
                received.append(ours.recv())
    assert process.exitcode == -signal.SIGKILL
    return received


def settled_size(service):
    """Under the write lock, since PostgreSQL may still be finishing a dead client's commit."""
    with service.writing() as work:
        return log.size(work.session)


def test_a_killed_writer_loses_no_acknowledged_event_and_tears_none(location):
    rng, written = random.Random(9), 0
    for _ in range(KILLS):
        acknowledged = killed(
            writers.keep_writing, location, written, messages=rng.randint(2, 7), share=2 * rng.random()
        )
        with closing(opened(location, wait_seconds=PATIENCE_SECONDS)) as service:
            size = settled_size(service)
            in_flight = size - FOUNDING_EVENTS - written - len(acknowledged)
            assert in_flight in (0, 1)
            for number, reply in acknowledged:
                assert writers.write(Book(service), number) == reply is not None
            assert settled_size(service) == size
            written += len(acknowledged)
            writers.write(Book(service), written)
            written += 1
            assert settled_size(service) == FOUNDING_EVENTS + written
    with closing(opened(location)) as service:
        assert verify(service).problems == ()


@pytest.mark.parametrize("seed", range(max(2, KILLS // 10)))
def test_a_killed_import_counts_whole_or_not_at_all_and_can_be_run_again(location, seed):
    received = killed(
        writers.import_and_wait, location, messages=(2, 4, 3)[seed % 3], share=random.Random(seed).random()
    )
    with closing(opened(location, wait_seconds=PATIENCE_SECONDS)) as service:
        assert ask(Book(service)).allow
        counted = Book(service).stats().closed_trades
        assert counted == writers.IMPORTED_TRADES or (counted == 0 and "closed" not in received)
        assert writers.import_ledger(service).added == writers.IMPORTED_TRADES - counted
        assert Book(service).stats().net_pnl == {"unknown": writers.IMPORTED_TRADES}
        assert verify(service).problems == ()
