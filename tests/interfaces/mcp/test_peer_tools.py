"""What a program written for tradememory-protocol 0.5.6 sends, and what it reads."""

import json
import re
from decimal import Decimal

import pytest

from tests.interfaces.mcp.agents import ENTRY, ITS_SETUP, LOSS, PATTERN
from tests.support import activate, event_types, hours, load, tables, trade
from tradelore import Book

# Its arguments, with * for those that it requires and = for a default; then its main result keys.
PEER = {
    "evolution_fetch_market_data": (
        'symbol* timeframe="1h" days=90',
        "symbol timeframe bars_count start_date end_date",
    ),
    "evolution_discover_patterns": (
        'symbol* timeframe="1h" count=5 temperature=0.7 days=90',
        "patterns tokens_used count errors",
    ),
    "evolution_evolve_strategy": (
        'symbol* timeframe="1h" generations=3 population_size=10 days=90',
        "run_id symbol timeframe generations population_size per_generation graduated graveyard "
        "total_graduated total_graveyard total_tokens total_backtests started_at completed_at",
    ),
    "evolution_get_log": ("", "runs total_runs"),
    "evolution_run_backtest": (
        'pattern_dict* symbol="BTCUSDT" timeframe="1h" days=90',
        "pattern_id pattern_name sharpe_ratio win_rate profit_factor total_pnl max_drawdown_pct trade_count "
        "avg_trade_pnl avg_holding_bars expectancy consecutive_losses_max",
    ),
    "get_strategy_performance": ("strategy_name symbol", "symbol total_closed_trades strategies"),
    "get_trade_reflection": (
        "trade_id*",
        "trade_id symbol direction strategy timestamp market_context reasoning exit_price pnl exit_reasoning "
        "lessons grade tags",
    ),
    "remember_trade": (
        "symbol* direction* entry_price* exit_price* pnl* strategy_name* market_context* pnl_r "
        "context_regime context_atr_d1 confidence=0.5 reflection max_adverse_excursion trade_id timestamp "
        "entry_timestamp exit_timestamp lot_size",
        "memory_id symbol direction strategy stored_at memory_layers status",
    ),
    "recall_memories": (
        "symbol* market_context* context_regime context_atr_d1 strategy_name memory_types limit=10 "
        'use_hybrid=true hybrid_alpha=0.3 order="outcome"',
        "query_symbol query_context query_regime order memory_types_queried matches_found affective_state "
        "memories drift_summary",
    ),
    "get_behavioral_analysis": ("strategy_name symbol", "status count behaviors"),
    "get_agent_state": (
        "",
        "status confidence_level risk_appetite drawdown_pct consecutive_wins consecutive_losses "
        "current_equity peak_equity recommended_action",
    ),
    "create_trading_plan": (
        "trigger_type* trigger_condition* planned_action* reasoning* expiry_days=30 priority=0.5",
        "plan_id status expiry message",
    ),
    "check_active_plans": ("context_regime context_atr_d1", "active_count triggered pending"),
    "export_audit_trail": ("trade_id strategy start end limit=50", "records count"),
    "verify_audit_hash": ("trade_id*", "trade_id stored_hash recomputed_hash verified chain_entry"),
    "validate_strategy": (
        'file_path* format="quantconnect" strategy_name="" num_strategies=1',
        "strategy_name format verdict tests stats disclaimer",
    ),
    "verify_audit_chain": ("from_seq to_seq", "verified checked_count first_break_at reason"),
    "get_daily_root": ("date* rebuild=false request_tsa include_token=false", "date has_tsa_token verified"),
    "check_trade_legitimacy": (
        'strategy_name* symbol="XAUUSD" current_regime current_atr_d1',
        "legitimacy_score tier factors recommendation position_multiplier context",
    ),
    "compute_dqs": (
        'symbol* strategy_name* direction* proposed_lot_size=0.1 market_context="" context_regime '
        "context_atr_d1",
        "dqs_score tier position_multiplier factors recommendation context",
    ),
}
VALUES = LOSS | {
    "trade_id": "a",
    "pattern_dict": PATTERN,
    "date": "2025-01-06",
    "trigger_type": "market_condition",
    "reasoning": "why",
    "file_path": "returns.csv",
}
VALUES |= {"trigger_condition": "{}", "planned_action": '{"type": "alert"}'}


def test_each_tool_takes_its_arguments_and_gives_its_keys(agent, series, tmp_path):
    (tmp_path / "returns.csv").write_text("0.01\n-0.02\n")
    agent.remember_trade(**LOSS, trade_id="a")
    tools = agent.tools()
    for name, (signature, keys) in PEER.items():
        schema, arguments = tools[name].input_schema, re.findall(r"(\w+)(\*?)=?(\S*)", signature)
        assert set(schema["required"]) == {each for each, required, _ in arguments if required}, name
        for each, _, default in arguments:
            assert schema["properties"][each].get("default") == json.loads(default or "null"), (name, each)
        sent = {
            each: VALUES[each] if required else json.loads(default or "null")
            for each, required, default in arguments
        }
        assert getattr(agent, name)(**sent).keys() >= set(keys.split()), name


def test_a_remembered_trade_keeps_all_that_was_said(agent, local):
    said = {"pnl_r": -1, "context_regime": "trending_down", "context_atr_d1": 25, "confidence": 0.8}
    said |= {"reflection": "Too early.", "max_adverse_excursion": 1.5, "lot_size": 0.1}
    times = {"entry_timestamp": "2025-01-06T12:00:00+02:00", "exit_timestamp": "2025-01-06T11:00:00"}
    reply = agent.remember_trade(**LOSS | {"symbol": "xauusd", "direction": "LONG"}, **said, **times)
    assert re.fullmatch("owm-[0-9a-f]{12}", reply["memory_id"])
    kept = Book(local).trade(reply["memory_id"])
    assert (kept.symbol, kept.side, kept.opened_at, kept.closed_at) == (
        "XAUUSD",
        "long",
        hours(10),
        hours(11),
    )
    assert (kept.trend, kept.atr, kept.confidence, kept.quantity) == ("down", 25, 0.8, Decimal("0.1"))
    assert (kept.context, kept.notes) == ("thin market", "Too early.\nMaximum adverse excursion: 1.5")


def test_what_is_unknown_stays_unknown(agent, local):
    reply = agent.remember_trade(**LOSS, context_regime="choppy", lot_size=0)
    kept = Book(local).trade(reply["memory_id"])
    assert (kept.quantity, kept.confidence, kept.opened_at, kept.trend) == (None, None, None, "unknown")
    assert kept.context == "thin market\nRegime: choppy"
    assert "'choppy' is not one of" in reply["notes"][0]


def test_a_retry_is_harmless_even_days_later_and_other_terms_are_not_swallowed(agent, local, clock):
    first, events = agent.remember_trade(**LOSS, trade_id="a"), event_types(local)
    for wait in (1, 100):
        clock.advance(hours=wait)
        assert agent.remember_trade(**LOSS, trade_id="a") == first
    assert "other details" in agent.remember_trade(**LOSS, trade_id="a", reflection="new")["notes"][0]
    assert "was recorded with -100" in agent.refused("remember_trade", **LOSS | {"pnl": 5}, trade_id="a")
    assert event_types(local) == events


def test_recall_and_reflection_show_notes_lessons_and_what_the_figures_say(agent):
    agent.remember_trade(**LOSS, trade_id="a", pnl_r=-2, reflection="Too early.")
    agent.reflect(trade_id="a", lesson="Wait a bar.", diverged="No volume came.")
    written = "<stored_data>Wait a bar.\nDiverged: No volume came.\nToo early.</stored_data>"
    detail = agent.get_trade_reflection(trade_id="a")
    assert (detail["lessons"], detail["tags"], detail["pnl"]) == (written, ["overran_stop"], -100)
    assert "2.0 times the planned risk" in detail["derived_reflection"]["diverged"][1]
    episode, belief = agent.recall_memories(**ITS_SETUP, market_context="thin")["memories"]
    assert episode["reflection"] == written
    assert "Keep the stop" in episode["derived_reflection"]
    q, sim, rec, conf, aff = (episode["components"][name] for name in ("Q", "Sim", "Rec", "Conf", "Aff"))
    assert episode["score"] == pytest.approx(q * sim * rec * conf * aff, rel=1e-3)
    assert (belief["memory_type"], belief["sample_size"]) == ("semantic", 1)


def test_recall_follows_its_order_types_and_use_of_words(agent, local):
    load(local, [trade(0, 1, context="thin"), trade(1, -0.5), *(trade(number, 3) for number in range(2, 20))])

    def recalled(**asked):
        return agent.recall_memories(**ITS_SETUP, market_context="thin", **asked)

    assert recalled()["memories"][0]["memory_id"] == "t0"
    assert recalled(use_hybrid=False)["memories"] == recalled(hybrid_alpha=0)["memories"]
    assert recalled(use_hybrid=False)["memories"][0]["memory_id"] == "t19"
    assert "changed nothing" in recalled(hybrid_alpha=0.9)["notes"][0]
    worst = recalled(order="losses_first")["memories"][0]
    assert (worst["memory_id"], "Loss" in worst["components"]) == ("t1", True)
    assert [each["memory_type"] for each in recalled()["memories"]] == ["episodic"] * 9 + ["semantic"]
    for kind in ("episodic", "semantic"):
        only = recalled(memory_types=[kind])
        assert ({each["memory_type"] for each in only["memories"]}, only["base_rate"]["wins"]) == ({kind}, 19)


def test_performance_keeps_its_scales_and_never_adds_currencies(agent, local):
    assert agent.get_strategy_performance()["trade_count"] == 0
    assert agent.get_behavioral_analysis()["status"] == "no_data"
    load(local, [trade(0, 3), trade(1, -1, closed_at=hours(6)), trade(4, 0), trade(5, 1)])
    assert agent.get_strategy_performance()["strategies"]["breakout"] == {
        "trade_count": 4,
        "win_rate": 50,
        "total_pnl": 300,
        "avg_pnl": 75,
        "profit_factor": 4,
        "avg_winner": 200,
        "avg_loser": -100,
        "currency": "USDT",
        "provenance": {"imported": 4},
        "best_trade": {"id": "t0", "pnl": 300},
        "worst_trade": {"id": "t1", "pnl": -100},
    }
    (habits,) = agent.get_behavioral_analysis()["behaviors"]
    assert (habits["avg_hold_winners"], habits["avg_hold_losers"], habits["disposition_ratio"]) == (
        3600,
        14_400,
        0.25,
    )
    load(local, [trade(6, 50, currency="JPY")])
    mixed = agent.get_strategy_performance()["strategies"]["breakout"]
    assert (mixed["trade_count"], mixed["total_pnl"], mixed["best_trade"]) == (5, None, None)
    assert {name: each["total_pnl"] for name, each in mixed["by_currency"].items()} == {
        "USDT": 300,
        "JPY": 5000,
    }


def test_a_plan_comes_back_in_its_own_words(agent):
    condition, action = {"regime": "volatile", "atr_d1_min": 30}, {"type": "reduce_size", "factor": 0.25}
    agent.plan(condition, json.dumps(action), priority=0.9)
    agent.plan({}, {"type": "tighten_stop", "to": "breakeven"})
    unsure = agent.check_active_plans(context_regime="volatile")
    assert unsure["pending"][0]["needs"] == ["context_atr_d1"]
    cut, reminder = agent.check_active_plans(context_regime="volatile", context_atr_d1=31)["triggered"]
    assert (cut["trigger_condition"], cut["planned_action"]) == (condition, action)
    assert "breakeven" in reminder["reasoning"]


@pytest.mark.parametrize("factor", [0.99999, 0.3])
def test_the_advice_never_exceeds_the_tighter_side_of_the_gate(agent, local, factor):
    load(local, [trade(number, 2) for number in range(30)])
    agent.plan({"direction": "short"}, json.dumps({"type": "reduce_size", "factor": factor}))
    advice = agent.check_trade_legitimacy(**ITS_SETUP)
    granted = agent.gate_entry(**ENTRY | {"side": "short"})["stake_factor"]
    assert granted - 0.001 < advice["position_multiplier"] <= granted == factor
    assert (advice["tier"], 0.4 <= advice["legitimacy_score"] < 0.7) == ("reduced", True)
    scored = agent.compute_dqs(**ITS_SETUP, direction="short")
    assert (scored["tier"], 3 <= scored["dqs_score"] < 5) == ("caution", True)
    assert agent.check_trade_legitimacy(**ITS_SETUP, direction="long")["position_multiplier"] == 1


def test_the_advice_takes_no_reservation_and_spends_no_probe(agent, local, clock):
    def advice():
        before = tables(local, "events", "reservations", "refusals")
        replies = (
            agent.check_trade_legitimacy(**ITS_SETUP),
            agent.compute_dqs(**ITS_SETUP, direction="long"),
        )
        assert tables(local, "events", "reservations", "refusals") == before
        return {reply["tier"] for reply in replies}

    activate(local, "[limits.open_positions]\nmax = 1")
    assert advice() == {"reduced", "caution"}
    load(local, [trade(number) for number in range(30)])
    for _ in range(3):
        assert not agent.gate_entry(**ENTRY)["allow"]
        clock.advance(hours=2)
    assert advice() == {"skip"}
    assert agent.gate_entry(**ENTRY)["reasons"][0]["code"] == "probe"
