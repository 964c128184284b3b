from decimal import Decimal

import pytest

from tests.support import ask, event_types, hours, load, lose, record, rising_candles, trade
from tradelore import ConflictError, InputError, NotFoundError
from tradelore.core.operations.configuration import SET_ACCOUNT, SET_ALIAS, SetAccount, SetAlias
from tradelore.core.operations.gate import QUERY_VERDICTS, VerdictsRequest


def test_a_setup_without_history_is_told_no_memory_yet(book):
    verdict = ask(book)
    assert verdict.rationale == "Allowed: no memory yet of breakout long on BTC/USDT."
    assert (verdict.allow, verdict.stake, verdict.reasons, verdict.evidence) == (True, 1000, (), ())


def test_a_block_gives_counts_money_and_the_worst_trades_with_their_rationales(book):
    record(book, *(trade(number, -1 - number / 10, rationale=f"idea {number}") for number in range(9)))
    verdict = ask(book)
    assert verdict.rationale == "Blocked: breakout long on BTC/USDT lost 9 of 9 trades, net -1,260.00 USDT."
    assert [each.rationale for each in verdict.evidence] == [f"idea {number}" for number in (8, 7, 6, 5, 4)]
    assert not verdict
    assert (verdict.stake, verdict.reasons[0].code, verdict.reasons[0].limit) == (
        0,
        "negative_expectancy",
        -0.05,
    )


def test_a_resize_cuts_the_stake_exactly(book):
    lose(book, 6)
    assert ask(book, stake="0.1").stake == Decimal("0.05")


def test_every_verdict_is_logged_with_the_reasoning_behind_its_intent(book, service):
    verdict = ask(book, rationale="volume spike", context="after the news", confidence=0.7)
    (decision,) = service.call(QUERY_VERDICTS, VerdictsRequest()).decisions
    assert decision.verdict == verdict
    assert (decision.rationale, decision.context, decision.intent.confidence) == (
        "volume spike",
        "after the news",
        0.7,
    )


def test_a_repeated_intent_gets_its_first_verdict_even_after_memory_has_changed(book, service):
    lose(book, 6)
    first = ask(book, intent_id="a")
    book.correct_trade("t0", pnl=900)
    before = event_types(service)
    assert ask(book, intent_id="a", symbol="btcusdt", stake="1000.0", rationale="reworded") == first
    assert event_types(service) == before


@pytest.mark.parametrize(
    "other", [{"stake": 1001}, {"side": "short"}, {"volatility": "low"}, {"leverage": 2}, {"account": "b"}]
)
def test_an_intent_id_with_other_terms_is_an_error(book, other):
    ask(book, intent_id="a")
    with pytest.raises(ConflictError, match=next(iter(other))):
        ask(book, intent_id="a", **other)


@pytest.mark.parametrize(
    "bad",
    [
        {"stake": float("nan")},
        {"stake": "inf"},
        {"stake": -1},
        {"stake": 0},
        {"stake": True},
        {"symbol": ""},
        {"symbol": "/"},
        {"signal": None},
        {"side": "up"},
        {"volatility": "wild"},
        {"confidence": 85},
        {"rationale": "x" * 20_001},
    ],
)
def test_a_bad_intent_names_its_field_and_writes_nothing(book, service, bad):
    with pytest.raises(InputError, match=f"^{next(iter(bad))}: "):
        ask(book, **bad)
    assert not service.store.exists()


def test_letter_case_and_venue_spelling_share_one_memory(book):
    book.activate_policy("loss-count")
    lose(book, 3)
    assert ask(book, symbol="btc/usdt:USDT", signal="BREAKOUT", side="Buy").action == "block"


def test_an_alias_joins_two_histories_until_it_is_undone(book, service):
    book.activate_policy("loss-count")
    lose(book, 3, symbol="GOLD")
    service.call(SET_ALIAS, SetAlias(symbol="gold", target="XAUUSD"))
    assert ask(book, symbol="XAUUSD+").action == "block"
    assert book.recall(symbol="XAUUSD", signal="breakout").base_rate.closed_trades == 3
    service.call(SET_ALIAS, SetAlias(symbol="gold"))
    assert (ask(book, symbol="XAUUSD").action, ask(book, symbol="GOLD").action) == ("allow", "block")
    assert event_types(service).count("alias.set") == 2
    with pytest.raises(NotFoundError):
        service.call(SET_ALIAS, SetAlias(symbol="gold"))


def test_an_intent_takes_its_accounts_currency(book, service):
    service.call(SET_ACCOUNT, SetAccount(name="live", currency="eur"))
    assert (ask(book, account="live").currency, ask(book).currency) == ("EUR", "unknown")


def test_an_intent_without_a_regime_gets_that_of_the_newest_closed_candle(book, service, clock):
    load(service, candles=[rising_candles(150)])
    clock.time = hours(151)
    assert (ask(book).volatility, ask(book).trend) == ("high", "up")
    assert ask(book, volatility="low").volatility == "low"
    assert ask(book, symbol="ETHUSDT").volatility == "unknown"


def test_stale_candles_give_an_unknown_regime_and_a_note(book, service):
    load(service, candles=[rising_candles(150)])
    verdict = ask(book)
    assert verdict.volatility == "unknown"
    assert "too long ago" in verdict.notes[0]


def test_candles_label_a_trade_by_the_last_bar_that_closed_before_it_opened(book, service):
    too_early, just_in_time = (
        trade(0, id=id, opened_at=hours(at), closed_at=hours(140)) for id, at in (("a", 99.9), ("b", 100))
    )
    imported = load(service, [too_early, just_in_time], candles=[rising_candles(150)])
    assert (book.trade("a").volatility, book.trade("b").volatility) == ("unknown", "high")
    assert "1 trade got no regime" in imported.warnings[0]


def test_candles_imported_later_label_the_trades_already_there(book, service):
    load(service, [trade(60), trade(61, volatility="low")])
    assert load(service, candles=[rising_candles(150)]).updated == 1
    assert [each.volatility for each in book.trades()] == ["low", "high"]
    assert load(service, [trade(60)], candles=[rising_candles(150)]).updated == 0


def test_importing_again_in_the_right_zone_takes_back_a_regime_from_the_future(book, service):
    load(service, [trade(50)], candles=[rising_candles(150)])
    assert book.trade("t50").volatility == "high"
    load(service, [trade(49, id="t50")])
    assert book.trade("t50").volatility == "unknown"


def test_a_verdict_says_when_trades_are_dated_in_the_future(book, clock):
    lose(book, 8)
    clock.time = hours(2)
    assert ask(book).notes[0].startswith("Left out: 7 trades")


def test_a_bar_that_is_still_open_is_not_stored(service, clock):
    clock.time = hours(149.5)
    assert load(service, candles=[rising_candles(150)]).candles == 149
