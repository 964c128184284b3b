import pickle
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pytest

from tests.core.research.backtest.samples import FEE_RATE, HOUR, drawn, rule, walk
from tradelore.adapters.importers.candles import read_candles
from tradelore.core.domain.errors import InputError
from tradelore.core.gate.intent import Intent
from tradelore.core.loop.settings import RunSettings
from tradelore.core.loop.sizing import terms_for
from tradelore.core.market.candles import Candle, Series
from tradelore.core.market.exits import exact, touched
from tradelore.core.market.regimes import regimes
from tradelore.core.market.shadow import follow, shadow_trade
from tradelore.core.research.backtest.engine import backtest, entries
from tradelore.core.research.backtest.features import FIELDS, feature
from tradelore.core.research.backtest.market import Market
from tradelore.core.research.backtest.summary import short_history, summarise

SERIES = walk(1)
MARKET = Market.of(SERIES)
ON_REAL_CANDLES = {
    "EURUSD-4h": rule("rsi", "lt", 40, stop_atrs=1, target_atrs=1, hold_bars=10),
    "GBPUSD-4h": rule("channel", "gt", 0.9, trail_atrs=3, hold_bars=200),
    "USDJPY-4h": rule("zscore", "gt", 1, side="short", stop_atrs=2, target_atrs=3, hold_bars=30),
    "XAUUSD-4h": rule("trend", "eq", "down", side="short", stop_atrs=1, trail_atrs=2, hold_bars=50),
    "AAPL-1d": rule("body", "lt", 0, stop_atrs=0.5, target_atrs=0.5, hold_bars=3),
    "GOOG-1d": rule("momentum", "gt", 0, side="short", trail_atrs=1, target_atrs=1, hold_bars=20),
    "INTC-1d": rule("day_of_week", "in", [0, 3], hold_bars=2),
    "SPY-1d": rule("ema_spread", "gt", 0, stop_atrs=3, target_atrs=1, hold_bars=100),
}


def rows(found):
    columns = (found.entry_bar, found.exit_bar, found.exit_price, found.cause)
    return list(zip(*(each.tolist() for each in columns), strict=True))


def naive(strategy, market):
    """One bar at a time, with none of the engine's fill code."""
    way, wanted, bar, trades = (1 if strategy.side == "long" else -1), entries(strategy, market), 0, []
    worst, best = (market.low, market.high) if way > 0 else (market.high, market.low)
    while bar < len(market) - 1:
        signal, bar = bar, bar + 1
        if not wanted[signal]:
            continue
        close, atr, moved = way * market.close[signal], market.atr[signal], False
        nearest = min(strategy.stop_atrs or np.inf, strategy.trail_atrs or np.inf)
        stop = first_stop = float(f"{close - nearest * atr:.8g}")
        target = float(f"{close + (strategy.target_atrs or np.inf) * atr:.8g}")
        if not stop < way * market.open[bar] < target:
            continue
        while True:
            if way * market.open[bar] >= target:
                price, cause = target, "target"
            elif way * worst[bar] <= stop:
                price, cause = (
                    min(stop, way * market.open[bar]),
                    "trail" if moved and stop > first_stop else "stop",
                )
            elif way * best[bar] >= target:
                price, cause = target, "target"
            elif bar - signal == strategy.hold_bars or bar == len(market) - 1:
                price, cause = (
                    way * market.close[bar],
                    "time" if bar - signal == strategy.hold_bars else "end",
                )
            else:
                moved = moved or way * best[bar] > close
                stop = max(stop, way * best[bar] - (strategy.trail_atrs or np.inf) * atr)
                bar += 1
                continue
            trades.append((signal + 1, bar, way * price, cause))
            break
    return trades


def test_it_agrees_with_a_naive_loop_on_random_candles():
    causes = set()
    for seed in range(3):
        market = Market.of(walk(seed))
        for strategy in map(drawn, range(40 * seed, 40 * seed + 40)):
            found = backtest(strategy, market, fee_rate=FEE_RATE)
            assert rows(found) == naive(strategy, market), strategy.describe()
            causes |= set(found.cause)
    assert causes == {"stop", "target", "trail", "time", "end"}


@pytest.mark.filterwarnings("ignore:Some trades remain open", "ignore:DatetimeIndex.dayofweek")
@pytest.mark.parametrize("name", ON_REAL_CANDLES)
def test_it_agrees_trade_for_trade_with_backtesting_py(shared, name):
    from tests.core.research.backtest.peer import assert_same_trades, in_backtesting_py

    (series,) = read_candles(shared / "market" / "candles" / f"{name}.csv.gz")
    market = Market.of(replace(series, candles=series.candles[:4000]))
    ours = backtest(ON_REAL_CANDLES[name], market, fee_rate=FEE_RATE)
    theirs = in_backtesting_py(ours.strategy, market, FEE_RATE).run()
    assert assert_same_trades(ours, theirs) > 50
    with pytest.raises(AssertionError):
        assert_same_trades(replace(ours, fee_rate=0), theirs)


@pytest.mark.parametrize("side", ["long", "short"])
def test_it_gives_the_trades_of_the_loops_terms_followed_as_shadows(side):
    exits = {"stop_atrs": 1.5, "target_atrs": 1.0, "hold_bars": 5}
    strategy, settings = rule("body", "gt", 0, side=side, **exits), RunSettings.parse({"trade": exits})
    shadows, candles, free_at = [], SERIES.candles, SERIES.candles[0].time
    for bar in np.flatnonzero(entries(strategy, MARKET)[:-1]).tolist():
        price, atr, at = exact(candles[bar].close), float(MARKET.atr[bar]), candles[bar + 1].time
        terms = terms_for(
            SimpleNamespace(symbol="X", side=side, price=price, atr=atr, seconds=3600), settings
        )
        if at < free_at or touched(side, terms.stop_price, terms.target_price, *[candles[bar + 1].open] * 3):
            continue
        levels = {name: getattr(terms, name) for name in ("stop_price", "target_price", "hold_seconds")}
        intent = Intent(
            id="i", symbol="X", signal="s", side=side, stake=Decimal(1000), fee_rate=exact(FEE_RATE), **levels
        )
        if (ending := follow(intent, at, candles[bar + 1 :], HOUR)) == "open":
            break
        shadows.append(shadow_trade("s", intent, at, ending, None))
        free_at = ending.at
    found = backtest(strategy, MARKET, fee_rate=FEE_RATE)
    ours = [trade for trade, cause in zip(found.trades(), found.cause, strict=True) if cause != "end"]
    assert len(ours) > 100
    for name in ("opened_at", "closed_at", "entry_price", "exit_price", "stop_price", "fees", "pnl"):
        assert [getattr(trade, name) for trade in ours] == [getattr(trade, name) for trade in shadows], name


@pytest.mark.parametrize("cut", [1, 99, 101, 333, 900])
def test_truncating_the_future_changes_no_past_feature_or_trade(cut):
    past = Market.of(replace(SERIES, candles=SERIES.candles[:cut]))
    for name in FIELDS:
        np.testing.assert_array_equal(feature(past, name), feature(MARKET, name)[:cut], name)
    for strategy in map(drawn, range(30)):
        then, whole = (rows(backtest(strategy, each, fee_rate=0)) for each in (past, MARKET))
        assert [row for row in then if row[3] != "end"] == [row for row in whole if row[1] < cut]
        assert then == rows(backtest(strategy, MARKET, fee_rate=0, end=cut))


def test_no_feature_depends_on_the_scale_of_prices():
    scaled = [Candle(bar.time, *(value / 1024 for value in bar[1:])) for bar in SERIES.candles]
    small = Market.of(replace(SERIES, candles=scaled))
    for name in FIELDS:
        np.testing.assert_allclose(feature(small, name), feature(MARKET, name), err_msg=name)


def test_features_mean_what_they_say():
    bar, candles, atr = 700, SERIES.candles, MARKET.atr[700]
    now, earlier, closes = candles[bar], candles[bar - 20 : bar], MARKET.close[bar - 19 : bar + 1]
    low, high = min(each.low for each in earlier), max(each.high for each in earlier)
    relative = (MARKET.atr / MARKET.close)[bar - 499 : bar + 1]
    expected = {
        "zscore": (now.close - closes.mean()) / closes.std(),
        "channel": (now.close - low) / (high - low),
        "momentum": (now.close - candles[bar - 10].close) / atr,
        "volume_ratio": now.volume / np.mean([each.volume for each in earlier]),
        "atr_percentile": 100 * (relative[:-1] < relative[-1]).mean(),
        "trend_12h_pct": 100 * (now.close / candles[bar - 12].close - 1),
        "hour_utc": now.time.hour,
        "day_of_week": now.time.weekday(),
    }
    assert {name: feature(MARKET, name)[bar] for name in expected} == pytest.approx(expected)
    hours = {"asia": {21, 22, 23, *range(7)}, "overlap": {13, 14, 15}}
    for session, its in hours.items():
        assert (
            set(feature(MARKET, "hour_utc")[entries(rule("session", "eq", session, hold_bars=1), MARKET)])
            == its
        )


@pytest.mark.parametrize(
    ("op", "value", "hours"),
    [
        ("gt", 21, {22, 23}),
        ("gte", 22, {22, 23}),
        ("lt", 1, {0}),
        ("lte", 1, {0, 1}),
        ("eq", 5, {5}),
        ("neq", 0, set(range(1, 24))),
        ("between", [3, 5], {3, 4, 5}),
        ("in", [9, 2], {2, 9}),
        ("crosses_above", 5, {6}),
        ("crosses_below", 5, {0}),
    ],
)
def test_each_operator_picks_its_bars(op, value, hours):
    wanted = np.flatnonzero(entries(rule("hour_utc", op, value, hold_bars=1), MARKET))
    assert {MARKET.time(bar).hour for bar in wanted} == hours


def test_returns_by_bar_and_day_add_up_to_the_trades_and_stay_in_the_span():
    for strategy in map(drawn, range(20)):
        found = backtest(strategy, MARKET, fee_rate=FEE_RATE, start=480, end=960)
        by_bar = found.returns()
        assert (len(by_bar), len(found.returns("day"))) == (480, 20)
        assert found.returns("day").sum() == pytest.approx(found.net_return.sum())
        own = [by_bar[first - 480 : last - 479].sum() for first, last, *_ in rows(found)]
        assert own == pytest.approx(found.net_return)
        assert np.all(found.signal_bar >= 480)


def test_a_trade_has_the_regime_of_its_signal_and_none_opens_after_the_expiry():
    expiry, seen = MARKET.time(600), list(regimes(SERIES.candles))
    found = backtest(rule(hold_bars=1, expires_at=expiry), MARKET, fee_rate=0)
    assert [(trade.volatility, trade.trend) for trade in found.trades()] == seen[99:599]
    assert found.trades()[-1].opened_at == expiry - HOUR


def test_a_summary_counts_what_happened():
    found = backtest(rule(stop_atrs=1, target_atrs=1), MARKET, fee_rate=FEE_RATE)
    summary, daily = summarise(found), found.returns("day")
    streaks = "".join("L" if each < 0 else " " for each in found.net_return).split()
    assert summary.longest_losing_streak == max(map(len, streaks))
    assert summary.sharpe == pytest.approx(daily.mean() / daily.std(ddof=1) * 365.25**0.5)
    assert summary.max_drawdown >= -summary.net_return
    assert sum(summary.exits.values()) == summary.trades == len(found)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("price", [100.0, 0.0, -3.0])
def test_flat_or_worthless_candles_give_no_trades_and_say_what_is_unknown(price):
    flat = Market.of(
        Series("X", HOUR, [Candle(bar.time, *[price] * 4, None) for bar in SERIES.candles[:200]])
    )
    assert not any(len(backtest(drawn(seed), flat, fee_rate=0)) for seed in range(40))
    found = backtest(rule("volume_ratio", "neq", 1, hold_bars=1), flat, fee_rate=0)
    assert (summarise(found).win_rate, summarise(found).sharpe, found.trades()) == (None, None, [])
    assert "volume_ratio is never known" in short_history(found)[0]


def test_a_market_is_pickled_without_its_cache():
    fresh = Market.of(SERIES)
    size = len(pickle.dumps(fresh))
    found = backtest(drawn(3), fresh, fee_rate=0)
    assert len(sent := pickle.dumps(fresh)) == size
    assert rows(backtest(drawn(3), pickle.loads(sent), fee_rate=0)) == rows(found)


@pytest.mark.parametrize(
    "wrong", [{"start": -1}, {"end": 1201}, {"start": 5, "end": 5}, {"fee_rate": -0.001}]
)
def test_a_wrong_span_or_fee_is_refused(wrong):
    with pytest.raises(InputError):
        backtest(drawn(1), MARKET, **{"fee_rate": 0} | wrong)
