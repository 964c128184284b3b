import pytest

from tests.support import ask, hours, lose, record, trade


def measures(verdict):
    (cap,) = verdict.caps
    return cap.measures["edge"], cap.measures["evidence"]


def test_six_losses_in_a_row_halve_the_stake_and_eight_block(book):
    edges = [0.1590, 0.1203, 0.0836, 0.0489, 0.0159, -0.0154, -0.0452, -0.0735]
    verdicts = []
    for number in range(8):
        record(book, trade(number))
        verdicts.append(ask(book))
    assert [measures(each)[0] for each in verdicts] == pytest.approx(edges, abs=5e-5)
    evidence = [measures(verdicts[index])[1] for index in (0, 1, 2, 7)]
    assert evidence == pytest.approx([1.0, 1.4142, 1.7320, 2.8281], abs=5e-5)
    assert [each.stake_factor for each in verdicts] == [1, 1, 1, 1, 1, 0.5, 0.5, 0]


def test_thirty_losses_that_were_open_together_only_resize(book):
    lose(book, 30, opened_at=hours(0), closed_at=hours(5))
    verdict = ask(book)
    assert measures(verdict) == pytest.approx((-0.4619, 1), abs=5e-5)
    assert verdict.action == "resize"


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [("X", (0.081610, 1.018470)), ("Y", (0.075988, 1.732023)), ("Z", (0.088261, 1.018470))],
)
def test_a_setup_leans_on_its_signal_elsewhere(book, symbol, expected):
    runs = [("X", "mid", [1.5, -1, -1, 2.5, -1, -1, -1]), ("Y", "mid", [-1, -1, -1]), ("X", "low", [2, -1])]
    results = [(name, bucket, result) for name, bucket, run in runs for result in run]
    for number, (name, bucket, result) in enumerate(results):
        record(book, trade(number, result, symbol=name, volatility=bucket))
    assert measures(ask(book, symbol=symbol, volatility="mid")) == pytest.approx(expected, abs=5e-7)


def test_trades_without_an_opening_time_are_each_their_own_cluster(book):
    lose(book, 8, opened_at=None, closed_at=hours(5))
    assert ask(book).action == "block"


def test_asking_in_a_loop_wins_no_probe(book):
    lose(book, 10)
    assert {ask(book).action for _ in range(20)} == {"block"}


def test_the_fourth_hourly_refusal_is_a_probe_and_the_same_setup_then_waits_for_five(book, clock):
    lose(book, 10)
    factors = []
    for _ in range(9):
        factors.append(ask(book).stake_factor)
        clock.advance(hours=1)
    assert factors == [0, 0, 0, 0.25, 0, 0, 0, 0, 0.25]


def test_winning_probes_lift_a_block(book):
    lose(book, 10)
    record(book, *(trade(number, 2, pnl=50) for number in range(10, 14)))
    assert ask(book).action == "allow"


def test_one_false_row_is_capped_in_the_estimate_but_not_in_pnl(book):
    record(book, *(trade(number, 0.5) for number in range(40)), trade(40, -5000))
    verdict = ask(book)
    assert verdict.action == "allow"
    assert "false row" in " ".join(verdict.notes)
    assert book.stats().net_pnl == {"USDT": 2000 - 500_000}


def test_mixed_units_are_scaled_and_the_verdict_says_so(book):
    for number in range(12):
        record(book, trade(number, pnl_r=-1.0 if number % 2 else None))
    verdict = ask(book)
    assert verdict.action == "block"
    assert "its own unit" in " ".join(verdict.notes)
