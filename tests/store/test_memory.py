import random

from tests.support import Clock, ask, hours, load, memory, record, trade
from tradelore import Book
from tradelore.service.books import scratch_book


def long_history(size):
    rng = random.Random(7)
    return [trade(number, rng.choice([-1, -1, 1.5]), symbol=rng.choice("ABC")) for number in range(size)]


def test_late_and_removed_trades_leave_the_memory_of_an_orderly_history(book, service):
    trades = long_history(1300)
    late = [trades[index] for index in (1290, 1030, 770, 512, 255, 3)]
    load(service, [each for each in trades if each not in late])
    record(book, *late)
    for each in trades[1270:1295]:
        book.invalidate_trade(each.id, reason="false")
    with scratch_book(Clock()) as orderly:
        load(orderly, trades[:1270] + trades[1295:])
        assert memory(service) == memory(orderly)
    assert memory(service)["memory_snapshots"]


def test_a_verdict_in_the_past_equals_that_of_a_book_that_ends_there(book, service, clock):
    trades = long_history(1300)
    load(service, trades)
    for size in (100, 1024, 1100):
        clock.time = hours(2 * size - 1)
        with scratch_book(clock) as shorter:
            load(shorter, trades[:size])
            expected = ask(Book(shorter), symbol="A")
        verdict = ask(book, symbol="A")
        assert (verdict.caps[0].measures, verdict.evidence) == (expected.caps[0].measures, expected.evidence)
