from datetime import timedelta
from decimal import Decimal

import pytest

from tests.support import activate, ask, book_of, event_types, hours, load, lose
from tradelore.core.market.candles import Candle, Series

pytestmark = pytest.mark.usefixtures("verified")

QUIET = (100, 101, 99, 100)
PLAN = {"entry_price": 100, "stop_price": 95, "target_price": 110}


def send(book, clock, *bars, start=10_000):
    clock.time = hours(start + len(bars))
    candles = [(hours(hour), *bar, None) for hour, bar in enumerate(bars, start)]
    book.record_candles(symbol="BTCUSDT", seconds=3600, candles=candles)
    return book.trades(provenance="shadow")


@pytest.mark.parametrize(
    ("plan", "bar", "pnl"),
    [
        (PLAN, (100, 111, 99, 105), 100),
        (PLAN, (100, 101, 94, 100), -50),
        (PLAN, (100, 111, 94, 100), -50),
        (PLAN, (90, 111, 89, 100), -100),
        (PLAN, (120, 121, 90, 100), 100),
        (PLAN | {"fee_rate": "0.001", "leverage": 2}, (100, 111, 99, 105), Decimal("195.8")),
        (
            {"side": "short", "entry_price": 100, "stop_price": 105, "target_price": 90},
            (100, 106, 89, 95),
            -50,
        ),
        ({"side": "short", "target_price": 90}, (100, 106, 89, 95), 100),
        ({"hold_seconds": 7200}, (100, 104, 99, 103), 30),
    ],
)
def test_a_blocked_entry_is_followed_to_its_stop_target_or_time_limit(book, clock, plan, bar, pnl):
    book.halt()
    ask(book, **plan, rationale="worth a try")
    assert send(book, clock, QUIET) == []
    (shadow,) = send(book, clock, QUIET, bar, (50, 200, 50, 50))
    assert (shadow.pnl, shadow.closed_at, shadow.rationale) == (pnl, hours(10_002), "worth a try")


def test_prices_from_before_the_decision_cannot_stop_a_shadow(book, clock):
    book.halt()
    clock.advance(minutes=30)
    ask(book, **PLAN)
    assert send(book, clock, (100, 101, 90, 100), (100, 110, 100, 110))[0].pnl == 100


def test_only_a_block_with_a_plan_is_followed(book, clock):
    ask(book, **PLAN)
    book.halt()
    ask(book)
    assert send(book, clock, (100, 200, 50, 100)) == []


def test_a_setup_has_one_shadow_at_a_time(book, clock):
    book.halt()
    for hour in range(4):
        clock.time = hours(10_000 + hour)
        ask(book, **PLAN)
    shadows = send(book, clock, QUIET, QUIET, (100, 110, 100, 100), (100, 100, 95, 95))
    assert [(each.opened_at, each.pnl) for each in shadows] == [(hours(10_003), -50), (hours(10_000), 100)]


def test_a_shadow_waits_for_missing_candles_and_an_import_can_bring_them(book, service, clock):
    book.halt()
    ask(book, **PLAN)
    assert send(book, clock, (100, 110, 100, 100), start=10_005) == []
    load(
        service,
        candles=[Series("BTCUSDT", timedelta(hours=1), [Candle(hours(10_000), 100, 100, 90, 90, None)])],
    )
    assert book.trades(provenance="shadow")[0].pnl == -50


def test_shadows_stay_out_of_pnl_limits_and_memory_unless_the_policy_asks(book, service, clock):
    lose(book, 8)
    ask(book, entry_price=100, stop_price=99, target_price=110)
    send(book, clock, (100, 110, 100, 110))
    activate(service, "[limits.losing_streak]\nmax = 8")
    assert (book.stats().net_pnl, len(book.trades())) == ({"USDT": -800}, 8)
    assert {reason.code for reason in ask(book).reasons} == {"losing_streak", "negative_expectancy"}
    activate(service, '[memory]\nprovenances = ["imported", "shadow"]\n[limits.losing_streak]\nmax = 8')
    assert {reason.code for reason in ask(book).reasons} == {"losing_streak"}


def test_an_agent_cannot_replace_a_stored_candle_and_candles_stay_out_of_the_log(book, service, clock):
    book.halt()
    ask(book, **PLAN)
    before = event_types(service)
    send(book, clock, QUIET)
    assert send(book_of(service, "agent"), clock, (100, 110, 100, 110)) == []
    assert event_types(service) == before
