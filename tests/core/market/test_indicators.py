from statistics import fmean, pstdev

import pytest

from tests.core.market.test_regimes import walk
from tradelore.core.market.indicators import Atr, Ema, RollingMoments, RollingRange, Rsi
from tradelore.core.market.regimes import ATR_BARS, RegimeTracker

CANDLES = [bar._replace(open=bar.close, high=bar.close + 0.3, low=bar.close - 0.2) for bar in walk(120)]
CLOSES = [candle.close for candle in CANDLES]


def weighted(values, weight):
    """An exponential average written out as one sum."""
    first, *rest = values
    return first * (1 - weight) ** len(rest) + sum(
        weight * (1 - weight) ** age * value for age, value in enumerate(reversed(rest))
    )


@pytest.mark.parametrize("bars", [1, 2, 26])
def test_an_ema_is_the_weighted_sum_of_the_closes(bars):
    expected = [weighted(CLOSES[:end], 2 / (bars + 1)) for end in range(1, 121)]
    assert list(map(Ema(bars).see, CLOSES)) == pytest.approx(expected, rel=1e-12)


def test_the_atr_counts_a_jump_from_the_close_before():
    ranges = [0.5] + [
        max(bar.high - bar.low, abs(bar.high - close), abs(bar.low - close))
        for close, bar in zip(CLOSES, CANDLES[1:], strict=False)
    ]
    expected = [weighted(ranges[:end], 1 / ATR_BARS) for end in range(1, 121)]
    assert list(map(Atr(ATR_BARS).see, CANDLES)) == pytest.approx(expected, rel=1e-12)
    tracker = RegimeTracker()
    assert [(tracker.see(bar), tracker.atr)[1] for bar in CANDLES] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("bars", [2, 14])
def test_the_rsi_is_wilders(bars):
    def average(way, end):
        moves = [max(way * (CLOSES[index] - CLOSES[index - 1]), 0) for index in range(1, end + 1)]
        return weighted([fmean(moves[:bars]), *moves[bars:]], 1 / bars)

    expected = [100 * average(1, end) / (average(1, end) + average(-1, end)) for end in range(bars, 120)]
    assert list(map(Rsi(bars).see, CLOSES))[bars:] == pytest.approx(expected, rel=1e-9)


def test_the_rsi_stands_still_with_the_price():
    assert set(map(Rsi(2).see, [5.0] * 10)) == {50}
    assert len(set(list(map(Rsi(2).see, CLOSES + CLOSES[-1:] * 2000))[119:])) == 1


@pytest.mark.parametrize("scale", [1e-9, 1, 1e15])
def test_rolling_moments_are_those_of_the_window(scale):
    values = [close * scale for close in CLOSES]
    found = list(map(RollingMoments(20).see, values))
    assert found[:19] == [None] * 19
    for end in range(20, 121):
        window = values[end - 20 : end]
        assert found[end - 1] == pytest.approx((fmean(window), pstdev(window)), rel=1e-12, abs=0)


def test_a_value_that_has_left_the_window_leaves_no_trace():
    assert list(map(RollingMoments(3).see, [1e17, 0.3, 0.1, 0.1, 0.1]))[-1] == (0.1, 0)


@pytest.mark.parametrize("bars", [1, 2, 20])
def test_a_rolling_range_is_that_of_the_window(bars):
    windows = [CANDLES[end - bars : end] for end in range(bars, 121)]
    expected = [(min(bar.low for bar in each), max(bar.high for bar in each)) for each in windows]
    assert list(map(RollingRange(bars).see, CANDLES)) == [None] * (bars - 1) + expected
