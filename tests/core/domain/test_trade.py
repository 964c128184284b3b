from decimal import Decimal

import pytest

from tests.support import trade
from tradelore.core.domain.trade import stake_free_results


def results(**stated):
    return stake_free_results(
        trade(0, pnl_r=None, **{name: Decimal(value) for name, value in stated.items()})
    )


def test_r_and_return_come_from_prices_whatever_the_size_of_a_lot():
    in_lots = results(entry_price=100, exit_price=98, stop_price=96, quantity="0.1", fees=20, pnl=-220)
    in_units = results(entry_price=100, exit_price=98, stop_price=96, quantity=100, fees=20, pnl=-220)
    assert in_lots == in_units == pytest.approx((-0.55, -0.022))


def test_return_is_on_the_notional_value_not_the_margin():
    assert results(stake=100, leverage=5, pnl=-10) == (None, -0.02)


def test_a_stop_on_the_wrong_side_gives_no_r():
    assert results(entry_price=100, stop_price=101, quantity=1, pnl=5) == (None, 0.05)


def test_a_bare_amount_has_no_stake_free_result():
    assert results(pnl=-10) == (None, None)


def test_a_quantity_in_lots_gives_no_return_even_when_fees_are_unknown():
    assert results(entry_price=2000, exit_price=1980, quantity="0.1", pnl=-200) == (None, -0.01)
    assert results(entry_price="1.1", quantity="0.1", pnl=10) == (None, None)


@pytest.mark.parametrize("size", [{}, {"quantity": 1}, {"stake": 100}])
def test_a_trade_that_lost_only_its_costs_is_a_loss(size):
    assert results(entry_price=100, exit_price=100, fees=10, pnl=-10, **size)[1] < 0
