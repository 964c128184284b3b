from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import Clock, histories, hours, record, trade
from tradelore import Book
from tradelore.adapters.importers.detect import read_history
from tradelore.core.gate.policy import PRESET_NAMES, preset
from tradelore.core.research.replay import entries_of, replay
from tradelore.core.research.replayed_risk import NO_ACCOUNTS
from tradelore.service.books import scratch_book

policies = st.sampled_from(PRESET_NAMES)


def rulings(trades, policy="default"):
    entries = entries_of(trades, {})
    return dict(
        zip(
            (entry.trade.id for entry in entries),
            replay(entries, preset(policy) if isinstance(policy, str) else policy, {}, NO_ACCOUNTS),
            strict=True,
        )
    )


@given(histories(), st.integers(0, 80), policies)
def test_later_trades_and_outcomes_never_change_an_earlier_verdict(trades, hour, policy):
    moment = hours(hour)
    earlier = [
        each if each.closed_at <= moment else replace(each, pnl=-each.pnl, pnl_r=None, closed_at=hours(500))
        for each in trades
        if each.opened_at <= moment
    ]
    assert rulings(earlier, policy).items() <= rulings(trades, policy).items()


@given(histories(), policies)
def test_live_and_replayed_verdicts_agree(trades, policy):
    clock, replayed = Clock(), rulings(trades, policy)
    with scratch_book(clock) as service:
        book = Book(service)
        book.activate_policy(policy)
        for each in sorted(trades, key=lambda each: (each.opened_at, each.id)):
            clock.time = each.opened_at
            verdict = book.gate(
                symbol=each.symbol, side=each.side, signal=each.signal, volatility=each.volatility, stake=1
            )
            assert (verdict.stake_factor, verdict.caps) == (
                replayed[each.id].stake_factor,
                replayed[each.id].caps,
            )
            if verdict.allow:
                record(book, each)


def test_a_blocked_trade_teaches_nothing():
    losses = [trade(number) for number in range(8)]
    result = rulings([*losses, trade(8, 50), trade(9)])
    assert result["t8"].action == "block"
    assert result["t9"].caps[0].measures == result["t8"].caps[0].measures


def test_a_backtest_outcome_is_known_only_from_the_end_of_its_candle():
    late = [trade(number, known_at=hours(100)) for number in range(10)]
    result = rulings([*late, trade(49, closed_at=hours(200)), trade(50)])
    assert (result["t49"].action, result["t50"].action) == ("allow", "block")


@pytest.mark.parametrize(("name", "exposure", "total_r"), [("fx", 0.56, -215), ("stocks", 0.71, 199)])
def test_the_real_price_ledgers_give_the_reference_figures(shared, name, exposure, total_r):
    trades = [each.trade for each in read_history(shared / "market" / "ledgers" / f"{name}.csv").trades]
    factors = {id: ruling.stake_factor for id, ruling in rulings(trades).items()}
    assert round(sum(factors.values()) / len(factors), 2) == exposure
    assert round(sum(factors[each.id] * each.pnl_r for each in trades)) == total_r
