"""The faults of tradememory-protocol 0.5.6, none of which is ours. Those of its audit are in test_audit."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal

import pytest

from tests.interfaces.mcp.agents import ENTRY, ITS_SETUP, LOSS, in_process, over_http
from tests.support import call, event_types, hours, load, opened, trade
from tradelore import Book
from tradelore.core.operations.limits import RECORD_TRANSFER


def deposit(service, amount):
    call(service, RECORD_TRANSFER, amount=amount, at=hours(-1))


def test_fault_2_thirty_straight_losses_and_a_deep_drawdown_are_a_skip(agent, local):
    deposit(local, 3333)
    load(local, [trade(number, currency="unknown") for number in range(30)])
    advice = agent.check_trade_legitimacy(**ITS_SETUP)
    assert (advice["tier"], advice["position_multiplier"]) == ("skip", 0)
    assert advice["legitimacy_score"] < 0.4
    assert (advice["context"]["consecutive_losses"], round(advice["context"]["drawdown_pct"])) == (30, 90)
    state = agent.get_agent_state()
    assert (state["recommended_action"], round(state["drawdown_pct"], 2)) == ("stop_trading", 0.9)


def test_fault_2_a_skip_plan_binds_the_advice_and_the_gate(agent, local):
    load(local, [trade(number, 2, trend="flat") for number in range(30)])
    asked = {**ITS_SETUP, "current_regime": "ranging"}
    assert agent.check_trade_legitimacy(**asked)["tier"] == "full"
    plan = agent.plan({"regime": "ranging"})
    assert agent.check_trade_legitimacy(**asked)["tier"] == "skip"
    assert not agent.gate_entry(**ENTRY, trend="flat")["allow"]
    assert agent.gate_entry(**ENTRY, trend="up")["allow"]
    agent.cancel_plan(plan_id=plan["plan_id"])
    assert agent.gate_entry(**ENTRY, trend="flat")["allow"]


@pytest.mark.parametrize("wins_in_ten", [1, 9])
def test_fault_3_a_thousand_lots_are_a_skip(agent, local, wins_in_ten):
    results = [1 if number % 10 >= 10 - wins_in_ten else -1 for number in range(60)]
    load(local, [trade(number, result, quantity=Decimal("0.1")) for number, result in enumerate(results)])
    advice = agent.compute_dqs(**ITS_SETUP, direction="long", proposed_lot_size=1000)
    assert (advice["tier"], advice["factors"]["position_sizing"]["score"]) == ("skip", 0)
    assert advice["dqs_score"] < 3
    assert (agent.compute_dqs(**ITS_SETUP, direction="long")["tier"] == "go") == (wins_in_ten == 9)


def test_fault_4_a_perfect_old_match_is_recalled_first(agent, local):
    old = trade(0, trend="flat", atr=12.0, context="false break before payrolls")
    load(local, [old, *(trade(number, 2, trend="up", atr=40.0, context="drift") for number in range(1, 600))])
    cue = {"market_context": "a false break", "context_regime": "ranging", "context_atr_d1": 12}
    first, second, *_ = agent.recall_memories(**ITS_SETUP, **cue, limit=3)["memories"]
    assert (first["memory_id"], first["context_drift"]["zone"]) == ("t0", "safe")
    assert second["context_drift"]["warning"] == "It is of another regime."


def test_fault_5_mcp_and_rest_share_one_book(served):
    http = served.http(name="both", account="both")
    posted = {**ENTRY, "signal": "both", "id": "by-rest", "closed_at": "2025-01-06T10:00Z", "pnl": "40"}
    http.post("/trades", json=posted).raise_for_status()
    with over_http(served, served.token(name="both")) as agent:
        agent.remember_trade(**LOSS | {"strategy_name": "both"}, trade_id="by-mcp")
        recalled = agent.recall_memories(symbol="BTCUSDT", strategy_name="both", market_context="", limit=2)
        assert agent.get_strategy_performance()["strategies"]["both"]["total_pnl"] == -60
    assert {each["memory_id"] for each in recalled["memories"]} == {"by-rest", "by-mcp"}
    assert {each["id"] for each in http.get("/trades").json()["trades"]} == {"by-rest", "by-mcp"}


def test_fault_6_remembering_a_trade_is_one_event(agent, local):
    deposit(local, 1000)
    before = event_types(local)
    agent.remember_trade(**LOSS, reflection="too early", max_adverse_excursion=3, context_regime="ranging")
    assert event_types(local) == [*before, "trade.recorded"]


def test_fault_6_concurrent_writers_lose_no_equity(agent, local, tmp_path, clock):
    def write(name):
        options = {"clock": clock, "durable": False, "wait_seconds": 60}
        with closing(opened(tmp_path / "book.db", **options)) as own, in_process(own, name) as writer:
            for _ in range(10):
                writer.remember_trade(**LOSS)

    deposit(local, 50_000)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    state = agent.get_agent_state()
    assert (state["current_equity"], state["consecutive_losses"]) == (46_000, 40)


def test_fault_7_junk_is_refused_by_name_and_nothing_is_stored(agent, local):
    junk = [
        *({"pnl": "NaN"}, {"pnl_r": "Infinity"}, {"entry_price": "high"}, {"context_atr_d1": -1}),
        *({"confidence": 85}, {"lot_size": -1}, {"direction": "sideways"}, {"symbol": ""}, {"pnl_r": 2}),
        *({"timestamp": "yesterday"}, {"exit_timestamp": "2099-01-01"}, {"timestamp": "2099-01-01"}),
        {"entry_timestamp": "2025-02-01", "exit_timestamp": "2025-01-01"},
    ]
    for changes in junk:
        assert agent.refused("remember_trade", **LOSS | changes).startswith(f"{next(iter(changes))}: ")
    assert "trade.recorded" not in event_types(local)


def test_fault_9_a_plan_with_an_unknown_condition_or_action_is_refused(agent):
    assert agent.plan({"vix_above": 30})["error"].startswith("trigger_condition.vix_above: unknown key")
    assert "not one of trending_up" in agent.plan({"regime": "choppy"})["error"]
    assert "is not known" in agent.plan({}, '{"type": "pray"}')["error"]
    assert "not a JSON object" in agent.plan({}, trigger_condition="regime is ranging")["error"]
    assert agent.plan({}, '{"type": "reduce_size", "factor": 2}')["error"].startswith("planned_action: ")
    assert agent.check_active_plans()["active_count"] == 0


def test_fault_10_totals_go_past_ten_thousand_trades_and_case_does_not_matter(agent, local):
    quick = ({"opened_at": None, "closed_at": hours(number / 2)} for number in range(10_050))
    load(local, [trade(number, 1, symbol="XAUUSD", **times) for number, times in enumerate(quick)])
    record = agent.get_strategy_performance(symbol="xauusd")["strategies"]["breakout"]
    assert (record["trade_count"], record["total_pnl"]) == (10_050, 1_005_000)
    advice = agent.check_trade_legitimacy(symbol="xauusd", strategy_name="breakout")
    assert advice["context"]["total_trades"] == 10_050


def test_fault_11_an_open_trade_is_recorded_and_equity_is_real(agent, local):
    unknown = agent.get_agent_state()
    assert (unknown["current_equity"], unknown["peak_equity"], unknown["drawdown_pct"]) == (None, None, None)
    assert "tradelore account deposit default" in unknown["notes"][0]
    deposit(local, 250)
    agent.open_trade(**ENTRY, trade_id="held")
    assert Book(local).trade("held").status == "open"
    agent.close_trade(trade_id="held", pnl=-50)
    state = agent.get_agent_state()
    assert (state["current_equity"], state["peak_equity"], state["drawdown_pct"]) == (200, 250, 0.2)
