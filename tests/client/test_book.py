import inspect

import pytest

import tradelore
from tradelore import Book, InputError
from tradelore.core.operations import (
    agent,
    beliefs,
    gate,
    memory,
    orders,
    plans,
    queries,
    reviews,
    search,
    sizing,
    trades,
)

REQUESTS = {
    Book.gate: gate.GateRequest,
    Book.recall: memory.RecallRequest,
    Book.search: search.SearchRequest,
    Book.beliefs: beliefs.BeliefsRequest,
    Book.behaviour: beliefs.BehaviourRequest,
    Book.performance: beliefs.PerformanceRequest,
    Book.review: reviews.ReviewRequest,
    Book.reflect: memory.ReflectRequest,
    Book.reflections: memory.ReflectionsRequest,
    Book.annotate: agent.Annotate,
    Book.size: sizing.SizeRequest,
    Book.assess: sizing.AssessRequest,
    Book.create_plan: plans.CreatePlan,
    Book.check_plans: plans.CheckPlans,
    Book.plans: plans.PlansRequest,
    Book.record_trade: trades.CreateTrade,
    Book.add_to_trade: trades.AddToTrade,
    Book.reduce_trade: trades.ReduceTrade,
    Book.close_trade: trades.CloseTrade,
    Book.invalidate_trade: trades.InvalidateTrade,
    Book.record_fill: trades.RecordFill,
    Book.record_order: orders.RecordOrder,
    Book.timeline: orders.TimelineRequest,
    Book.trade: queries.TradeRequest,
    Book.trades: queries.TradesRequest,
    Book.stats: queries.Selection,
}


@pytest.mark.parametrize("method", REQUESTS, ids=lambda method: method.__name__)
def test_a_method_offers_every_field_of_its_operation(method):
    assert inspect.signature(method).parameters.keys() - {"self"} == REQUESTS[method].model_fields.keys()


def test_open_without_a_path_follows_the_settings(tmp_path):
    with tradelore.open() as book:
        book.gate(symbol="X", side="long", signal="s", stake=1)
    assert (tmp_path / "unnamed.db").exists()


def test_a_closed_book_blocks(tmp_path):
    with tradelore.open(tmp_path / "book.db") as book:
        pass
    assert "was closed" in book.gate(symbol="X", side="long", signal="s", stake=1).rationale


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_policy_file_may_come_from_any_windows_editor(book, tmp_path, encoding):
    (tmp_path / "mine.toml").write_bytes("[expectancy]\r\nprior_edge = 0.1\r\n".encode(encoding))
    book.activate_policy("mine.toml")
    assert book.gate(symbol="X", side="long", signal="s", stake=1).policy == "mine"


@pytest.mark.parametrize(
    ("name", "message"), [("strict", "default, loss-count"), ("gone.toml", "cannot be read")]
)
def test_an_unknown_policy_is_named(book, name, message):
    with pytest.raises(InputError, match=message):
        book.activate_policy(name)
