import random
from itertools import pairwise

import pytest

from tests.core.market.test_regimes import walk
from tests.support import hours
from tradelore import InputError
from tradelore.core.market.candles import Candle
from tradelore.core.market.detectors import DETECTORS, Found
from tradelore.core.market.indicators import Ema, Rsi
from tradelore.core.market.regimes import LEAD_BARS, RegimeTracker

SLOWEST = {
    "rsi_cross": {"bars": 50, "oversold": 45, "overbought": 55},
    "ema_cross": {"fast": 50, "slow": 200},
    "breakout": {"bars": 1000},
    "mean_reversion": {"bars": 1000, "deviations": 1},
    "funding_extreme": {},
}
every_kind = pytest.mark.parametrize("kind", DETECTORS)


def market(bars, seed=1):
    rng = random.Random(seed)
    return [(candle, rng.choice([None, rng.gauss(0, 0.0004)])) for candle in walk(bars, seed)]


def closing_at(closes):
    return [(Candle(hours(hour), *[close] * 4, None), None) for hour, close in enumerate(closes)]


def findings(kind, bars, /, **settings):
    detector, tracker, found = DETECTORS[kind].parse(settings).start(), RegimeTracker(), {}
    for candle, funding in bars:
        tracker.see(candle)
        if finding := detector.see(candle, tracker.atr, funding):
            found[(candle.time - hours(0)) // (hours(1) - hours(0))] = finding
    return found


def sides(found):
    return {hour: finding.side for hour, finding in found.items()}


def assert_alike(found, expected, tolerance):
    assert sides(found) == sides(expected)
    assert [each.strength for each in found.values()] == pytest.approx(
        [each.strength for each in expected.values()], abs=tolerance
    )


@every_kind
@pytest.mark.parametrize("seed", range(4))
def test_later_candles_never_change_a_finding(kind, seed):
    bars, end = market(600, seed), random.Random(seed).randrange(300, 600)
    past = findings(kind, bars[:end])
    assert past
    assert past == {hour: each for hour, each in findings(kind, bars).items() if hour < end}


@every_kind
@pytest.mark.parametrize("is_slowest", [False, True])
def test_a_restart_on_the_lead_bars_finds_the_same(kind, is_slowest):
    bars, settings = market(3600, seed=3), SLOWEST[kind] if is_slowest else {}
    whole, restarted = (
        {hour: each for hour, each in findings(kind, fed, **settings).items() if hour >= 2000}
        for fed in (bars, bars[2000 - LEAD_BARS :])
    )
    assert whole
    assert_alike(restarted, whole, 1e-5)


@every_kind
def test_strength_is_spread_and_ignores_the_scale_of_prices(kind):
    bars = market(3000)
    found = findings(kind, bars)
    assert {each[:2] for each in found.values()} == {(f"{kind}_up", "long"), (f"{kind}_down", "short")}
    assert all(0 <= each.strength <= 1 for each in found.values())
    assert 0.05 < sum(each.strength < 0.2 for each in found.values()) / len(found) < 0.6
    tiny = [(Candle(bar.time, *(price * 1e-9 for price in bar[1:5]), None), rate) for bar, rate in bars]
    assert_alike(findings(kind, tiny), found, 1e-9)


@every_kind
@pytest.mark.parametrize("price", [0.0, 0.1, -37.63])
def test_a_flat_price_finds_nothing(kind, price):
    assert findings(kind, closing_at([price] * 200)) == {}
    stalled = closing_at([bar.close - 100 + price for bar in walk(100)] + [price] * 1500)
    assert max(findings(kind, stalled), default=0) < 200


@pytest.mark.parametrize(
    ("kind", "silent"), [("rsi_cross", 42), ("ema_cross", 78), ("breakout", 21), ("mean_reversion", 20)]
)
def test_nothing_is_found_while_warming_up(kind, silent):
    assert min(hour for seed in range(100) for hour in findings(kind, market(80, seed))) == silent


def test_crosses_are_where_the_indicators_cross():
    bars = market(1000)
    closes = [candle.close for candle, _ in bars]
    rsi = list(enumerate(pairwise(map(Rsi(14).see, closes)), 1))[41:]
    assert sides(findings("rsi_cross", bars)) == {
        hour: "long" if before < 30 else "short"
        for hour, (before, after) in rsi
        if before < 30 <= after or before > 70 >= after
    }
    above = map(float.__gt__, map(Ema(12).see, closes), map(Ema(26).see, closes))
    assert sides(findings("ema_cross", bars)) == {
        hour: "long" if after else "short"
        for hour, (before, after) in enumerate(pairwise(above), 1)
        if hour >= 78 and before != after
    }


def test_a_run_of_new_highs_is_one_breakout():
    found = findings("breakout", closing_at([10, 10, 10, 10, 11, 12, 13, 13, 14, 5, 4]), bars=3)
    assert sides(found) == {4: "long", 8: "long", 9: "short"}


def test_a_close_below_the_band_is_bought_once():
    found = findings("mean_reversion", closing_at([10] * 12 + [9, 7]), bars=10, deviations=2.5)
    assert found == {12: Found("mean_reversion_up", "long", pytest.approx(0.5))}


def test_funding_fires_once_however_often_its_feed_drops_out():
    rates = [None, 0.002, 0.0001, 0.00075, None, 0.0009, -0.005]
    found = findings("funding_extreme", zip(walk(7), rates, strict=True), name="crowded")
    assert found == {3: Found("crowded", "short", pytest.approx(0.5)), 6: Found("crowded", "long", 1)}


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("rsi_cross", {"bars": 51}, "bars: 51 should be less"),
        ("rsi_cross", {"oversold": 80}, "oversold: 80 is above overbought"),
        ("ema_cross", {"fast": 26}, "fast: 26 should be fewer"),
        ("ema_cross", {"slow": 201}, "slow: 201 should be less"),
        ("breakout", {"bar": 5}, "did you mean bars"),
        ("breakout", {"name": ""}, "name: is empty"),
        ("mean_reversion", {"bars": 5}, "lower it, or raise bars"),
        ("funding_extreme", {"rate": 0}, "rate: 0 should be greater"),
    ],
)
def test_a_wrong_setting_is_named(kind, settings, message):
    with pytest.raises(InputError, match=message):
        DETECTORS[kind].parse(settings)
