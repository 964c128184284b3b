import random
from datetime import timedelta

from tests.support import hours
from tradelore.adapters.importers.candles import read_candles
from tradelore.adapters.importers.detect import read_history
from tradelore.core.market.candles import Candle
from tradelore.core.market.regimes import WARM_UP_BARS, Regime, regimes


def walk(bars, seed=1):
    rng, close = random.Random(seed), 100.0
    for hour in range(bars):
        before, close = close, close * (1 + rng.gauss(0, 0.01))
        yield Candle(hours(hour), before, max(before, close) + 0.1, min(before, close) - 0.1, close, None)


def test_later_candles_never_change_a_regime():
    candles = list(walk(700))
    assert list(regimes(candles[:400])) == list(regimes(candles))[:400]


def test_the_regime_is_unknown_until_enough_bars_have_closed():
    labels = list(regimes(walk(WARM_UP_BARS)))
    assert set(labels[:-1]) == {Regime()}
    assert "unknown" not in labels[-1]


def test_a_violent_rise_is_high_volatility_and_an_up_trend():
    candles = list(walk(300))
    for hour in range(300, 310):
        close = candles[-1].close
        candles.append(Candle(hours(hour), close, close * 1.1, close, close * 1.1, None))
    assert list(regimes(candles))[-1] == Regime("high", "up")


def test_labels_agree_with_the_real_price_ledger(shared):
    (series,) = read_candles(shared / "market" / "candles" / "EURUSD-4h.csv.gz")
    following = (candle.time for candle in series.candles[1:])
    at_open = dict(zip(following, regimes(series.candles), strict=False))
    assert series.timeframe == timedelta(hours=4)
    trades = [each.trade for each in read_history(shared / "market" / "ledgers" / "fx.csv").trades]
    same = [
        at_open[each.opened_at] == (each.volatility, each.trend) for each in trades if each.symbol == "EURUSD"
    ]
    assert sum(same) / len(same) > 0.99
