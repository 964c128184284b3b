import pytest

from tests.core.research.backtest.samples import FEE_RATE, rule
from tradelore.adapters.tools import spans
from tradelore.adapters.tools.heavy import heavy_work
from tradelore.adapters.tradememory.patterns import pattern_of
from tradelore.core.research.backtest.engine import backtest
from tradelore.core.research.backtest.market import Market

STRATEGY = rule("rsi", "lt", 45, stop_atrs=2, target_atrs=2)


def test_a_pattern_is_tested_on_the_last_days_with_its_indicators_settled(agent, series):
    assert agent.evolution_fetch_market_data(symbol="btcusdt")["bars_count"] == 2000
    reply = agent.evolution_run_backtest(pattern_dict=pattern_of(STRATEGY), days=30)
    found = backtest(STRATEGY, Market.of(series), fee_rate=FEE_RATE, start=2000 - 720)
    assert (reply["pattern_id"], reply["bars_count"], reply["trade_count"]) == (STRATEGY.id, 720, len(found))
    assert reply["total_pnl"] == pytest.approx(1000 * found.net_return.sum(), abs=0.01)
    assert "not logged as a trial" in reply["notes"][-1]


def test_only_two_backtests_or_validations_run_at_a_time(agent, series):
    with heavy_work():
        assert "ETHUSDT" in agent.refused("evolution_run_backtest", pattern_dict={}, symbol="ETHUSDT")
        with heavy_work():
            assert "running already" in agent.refused("evolution_run_backtest", pattern_dict={})
            assert "running already" in agent.refused("validate_strategy", file_path="returns.csv")


def test_missing_stale_or_too_many_candles_are_refused_with_the_fix(agent, series, clock, monkeypatch):
    fetch = "evolution_fetch_market_data"
    assert "tradelore import --candles" in agent.refused(fetch, symbol="ETHUSDT")
    assert "stored in 1h, not 1d" in agent.refused(fetch, symbol="BTCUSDT", timeframe="1d")
    assert agent.refused(fetch, symbol="BTCUSDT", timeframe="soon").startswith("timeframe: ")
    monkeypatch.setattr(spans, "MAX_BARS", 500)
    assert "ask for fewer" in agent.refused(fetch, symbol="BTCUSDT")
    clock.advance(days=100)
    assert "100 days ago; ask for more days" in agent.refused(fetch, symbol="BTCUSDT")
