from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from tests.support import hours, trade
from tradelore.core.domain.errors import InputError
from tradelore.core.research.validation.overfitting import cross_validate, walk_forward
from tradelore.core.research.validation.sharpe import (
    Moments,
    deflated_sharpe,
    minimum_track_record,
    moments,
    probabilistic_sharpe,
    sharpes,
)
from tradelore.core.research.validation.track import Track, track_of
from tradelore.core.research.validation.validate import validate


def noise(rows, columns=1, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def judged(returns, trials=1):
    return validate(Track(returns=returns, names=[f"c{n}" for n in range(returns.shape[1])]), trials)


def daily(results, **changes):
    return [trade(12 * day, result, **changes) for day, result in enumerate(np.ravel(results).tolist())]


def test_the_deflated_sharpe_reproduces_the_worked_example_of_bailey_and_lopez_de_prado():
    measured = Moments(count=1250, sharpe=2.5 / 250**0.5, skew=-3, kurtosis=10)
    assert round(deflated_sharpe(measured, 100, 0.5 / 250), 4) == 0.9004


def test_skew_and_kurtosis_are_measured_and_the_minimum_record_just_reaches_the_bar():
    returns = 1.2 - np.random.default_rng(0).exponential(size=500)
    measured = moments(returns)
    assert measured.skew == pytest.approx(stats.skew(returns))
    assert measured.kurtosis == pytest.approx(stats.kurtosis(returns, fisher=False))
    assert probabilistic_sharpe(replace(measured, count=minimum_track_record(measured))) == pytest.approx(
        0.95
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_best_of_a_thousand_noise_series_does_not_pass_and_a_planted_edge_does(seed):
    returns = noise(500, 1000, seed)
    best = returns[:, [sharpes(returns).argmax()]]
    assert judged(best).tests["psr"].verdict == "PASS"
    assert "PASS" not in (judged(returns).verdict, judged(best, 1000).verdict)
    returns[:, 7] += 0.4
    assert judged(returns).verdict == judged(returns[:, [7]], 1000).verdict == "PASS"
    assert judged(returns).as_json()["stats"].items() >= {"candidate": "c7", "trials": 1000}.items()


def test_cross_validation_agrees_with_a_naive_one_that_purges_and_embargoes_row_by_row():
    returns, groups = noise(103, 6), np.repeat(range(5), np.diff(np.arange(6) * 103 // 5))
    folds = cross_validate(returns, purge=3, embargo=4, groups=5)
    for split, held in enumerate(combinations(range(5), 2)):
        test = np.flatnonzero(np.isin(groups, held))
        train = [row for row in range(103) if not any(-3 <= row - other <= 7 for other in test)]
        chosen = sharpes(returns[train]).argmax()
        assert folds.chosen[split] == chosen
        assert folds.trained[split] == pytest.approx(sharpes(returns[train])[chosen])
        assert folds.rank[split] == pytest.approx(stats.rankdata(sharpes(returns[test]))[chosen] / 7)


def test_walk_forward_chooses_without_the_window_that_it_is_tested_on():
    returns = noise(600, 2) + np.array([0.5, 0])
    returns[500:, 1] += 100
    assert [chosen for chosen, _ in walk_forward(returns, 5)] == [0] * 5


def test_copies_of_a_trade_add_no_confidence():
    once = daily(noise(200) + 0.1)
    assert validate(track_of(once * 10)).tests["psr"].figures == pytest.approx(
        validate(track_of(once)).tests["psr"].figures
    )


def test_trades_that_overlap_count_as_few():
    moves = np.convolve(noise(400)[:, 0] + 0.1, np.ones(20), "valid")
    held = [replace(each, closed_at=each.opened_at + timedelta(20)) for each in daily(moves)]
    result = validate(track_of(held))
    assert result.subject.evidence <= 20
    assert result.verdict == "CAUTION"


@pytest.mark.parametrize(
    "returns", [noise(1), noise(2, 3), noise(25) + 5, np.full((500, 2), 0.1), 0 * noise(99)]
)
def test_too_little_data_says_so_and_never_passes(returns):
    result = judged(returns).as_json()
    assert result["verdict"] == "CAUTION"
    assert {test["verdict"] for test in result["tests"].values()} <= {"INSUFFICIENT_DATA", "NOT_APPLICABLE"}


def test_a_losing_regime_is_named():
    results = noise(300)[:, 0] + np.tile([1, 1, -0.5], 100)
    trades = [
        replace(each, volatility=("low", "mid", "high")[n % 3]) for n, each in enumerate(daily(results))
    ]
    regime = validate(track_of(trades)).tests["regime"]
    assert (regime.verdict, regime.reason[-23:]) == ("CAUTION", "not in high volatility.")


def test_currencies_are_never_added():
    with pytest.raises(InputError, match="EUR and USDT"):
        track_of([trade(0, pnl_r=None), trade(1, pnl_r=None, currency="EUR")])
    assert track_of([trade(0), trade(1, currency="EUR")]).unit == "r"


def test_an_edge_in_r_that_lost_money_does_not_pass():
    trades = daily(noise(300) + 0.5)
    assert validate(track_of(trades)).verdict == "PASS"
    result = validate(track_of([*trades, trade(1, pnl=Decimal(-(10**6)), closed_at=hours(3))]))
    assert result.verdict == "CAUTION"
    assert "as they were staked" in result.reason


def test_taking_profit_in_parts_is_no_edge():
    results = noise(400)[:, 0]
    whole = daily(results - results.mean(), quantity=Decimal(4))
    in_parts = [
        part
        for each in whole
        for part in ([replace(each, quantity=Decimal(n)) for n in (1, 3)] if each.pnl_r > 0 else [each])
    ]
    track = track_of(in_parts)
    assert track.returns == pytest.approx(track_of(whole).returns)
    assert validate(track).verdict == "FAIL"
    assert "share an entry" in track.notes[0]


def test_a_record_without_a_loss_does_not_pass():
    """A fair bet that loses one time in 200 gives such a record more often than not."""
    result = judged(1 + noise(100) / 10)
    assert (result.verdict, result.reason[:15]) == ("CAUTION", "No period lost,")


def test_pooled_signals_are_noted():
    assert "pools 2 signals" in track_of([trade(0, signal="a"), trade(1, signal="b")]).notes[0]
