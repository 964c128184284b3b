from dataclasses import replace
from decimal import Decimal

import pytest

from tests.support import SETUP, ask, event_types, hours
from tradelore import NotFoundError
from tradelore.core.domain.history import History
from tradelore.core.domain.orders import OrderEvent
from tradelore.service.imports.sync import sync_once


def test_a_timeline_runs_from_the_reasoning_through_orders_to_gross_and_net(book, clock, verified):
    clock.time = hours(0)
    ask(book, intent_id="i", rationale="range high taken")
    clock.time = hours(9)
    market = {"symbol": "BTC/USDT", "currency": "USDT", "fees": 1}
    progress = {"filled": 1, "remaining": 1, "average_price": 100}
    book.record_order(order_id="out", status="filled", at=hours(5), fill_id="3")
    book.record_order(order_id="out", status="error", at=hours(4), code=1100, notes="link lost")
    book.record_order(order_id="in", status="partly_filled", at=hours(2), **progress)
    book.record_order(order_id="in", status="submitted", at=hours(1), side="buy", quantity=2, intent_id="i")
    book.record_order(order_id="in", status="canceled", at=hours(3))
    book.record_order(order_id="in", status="filled", at=hours(3), intent_id="i", account="other")
    book.record_fill(id="1", side="buy", quantity=1, price=100, at=hours(2), intent_id="i", **market)
    book.record_fill(id="2", side="buy", quantity=0, price=0, at=hours(3.5), **market)
    book.record_fill(id="3", side="sell", quantity=1, price=110, at=hours(5), **market)
    book.reflect("fill:1", "patience")
    timeline = book.timeline("fill:1")
    assert timeline.steps[0].text == "range high taken"
    assert [step.summary for step in timeline.steps[1:]] == [
        "Order in submitted: buy 2.",
        "Order in partly filled: 1 done, average price 100, 1 left.",
        "Bought 1 at 100, for fees of 1.00 USDT.",
        "Order in cancelled.",
        "A charge on the position: -1.00 USDT.",
        "Order out met an error: code 1100.",
        "Order out filled.",
        "Sold 1 at 110, for fees of 1.00 USDT.",
        "Closed with +10.00 USDT gross, 3.00 USDT of costs, and +7.00 USDT net.",
        "local wrote a lesson.",
    ]
    assert (timeline.gross_pnl, timeline.fees, timeline.net_pnl) == (10, 3, 7)
    assert book.timeline(intent_id="i") == timeline


def test_a_rejected_order_is_joined_to_its_decision_without_any_trade(book):
    ask(book, intent_id="i")
    book.record_order(order_id="1", status="rejected", intent_id="i", notes="no margin")
    timeline = book.timeline(intent_id="i")
    assert ([step.kind for step in timeline.steps], timeline.trade) == (["decision", "order"], None)
    with pytest.raises(NotFoundError):
        book.timeline(intent_id="unknown")


def test_a_reported_trade_s_timeline_shows_no_gross_without_fees(book):
    book.open_trade(id="t", **SETUP, opened_at=hours(0))
    book.record_order(order_id="1", status="accepted", trade_id="t", at=hours(1))
    book.close_trade("t", pnl=-5, closed_at=hours(2))
    timeline = book.timeline("t")
    assert [step.kind for step in timeline.steps] == ["open", "order", "exit", "result"]
    assert (timeline.gross_pnl, timeline.net_pnl) == (None, -5)


def test_a_step_that_is_told_again_is_logged_once(service, verified):
    first = OrderEvent(order_id="1", status="partly_filled", at=hours(0), filled=Decimal(10))
    again, further = replace(first, at=hours(1), filled=Decimal("10.0")), replace(first, filled=Decimal(11))
    for _ in range(2):
        sync_once(service, lambda _: History("broker", "test", orders=[first, again, further]))
    assert event_types(service).count("order.updated") == 2


def test_an_add_s_intent_leads_to_the_trade_that_it_enlarged(book):
    book.open_trade(id="t", **SETUP, stake=1)
    book.add_to_trade("t", stake=1, intent_id="by-report")
    for number, intent in enumerate(("first", "by-fill")):
        book.record_fill(
            id=str(number), symbol="ES", side="buy", quantity=1, price=1, at=hours(number), intent_id=intent
        )
    assert [book.timeline(intent_id=id).trade.id for id in ("by-report", "by-fill")] == ["t", "fill:0"]
