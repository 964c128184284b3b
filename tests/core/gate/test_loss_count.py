from datetime import timedelta

from tests.support import activate, ask, hours, lose, record, trade

LOSS_COUNT = 'extends = "loss-count"\n[loss_count]\n'


def test_two_losses_halve_and_three_block_however_many_wins_there_are(book):
    book.activate_policy("loss-count")
    record(book, *(trade(number, 3) for number in range(10, 30)))
    factors = []
    for number in range(3):
        record(book, trade(number))
        factors.append(ask(book).stake_factor)
    assert factors == [1, 0.5, 0]
    (reason,) = ask(book).reasons
    assert (reason.code, reason.limit, reason.observed, reason.lifts_at) == ("loss_count", 3, 3, None)


def test_losses_in_another_bucket_or_symbol_do_not_count(book):
    book.activate_policy("loss-count")
    lose(book, 3, volatility="high")
    assert ask(book, volatility="high").action == "block"
    assert ask(book, volatility="low").action == "allow"
    assert ask(book, volatility="high", symbol="ETHUSDT").action == "allow"


def test_a_window_lifts_the_block_at_the_stated_time(book, clock, service):
    activate(service, LOSS_COUNT + "window_days = 2")
    lose(book, 3)
    clock.time = hours(6)
    (reason,) = ask(book).reasons
    assert reason.lifts_at == hours(49)
    clock.time = reason.lifts_at - timedelta(microseconds=1)
    assert ask(book).action == "block"
    clock.time = reason.lifts_at
    assert ask(book).action == "resize"


def test_widening_looks_at_other_signals_only_while_the_setup_has_no_history(book, service):
    activate(service, LOSS_COUNT + "widen = true")
    lose(book, 3, signal="dip")
    assert ask(book).rationale.startswith("Blocked: no memory yet of breakout")
    record(book, trade(5, 1))
    assert ask(book).action == "allow"
