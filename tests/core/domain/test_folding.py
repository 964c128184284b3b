from decimal import Decimal

import pytest

from tests.support import execution as fill
from tradelore import InputError
from tradelore.core.domain.folding import fold


def trades(*fills, unmatched=None):
    return [each.trade for each in fold(fills, unmatched)]


def test_an_inverse_contract_settles_in_the_coin():
    inverse = {"contract": "inverse", "multiplier": 100}
    (trade,) = trades(
        fill(1, "buy", 100, 10_000, **inverse),
        fill(2, "buy", 100, 20_000, **inverse),
        fill(3, "sell", 200, 20_000, **inverse),
    )
    assert (trade.pnl, trade.stake, round(trade.entry_price)) == (Decimal("0.5"), Decimal("1.5"), 13_333)


def test_funding_goes_to_the_position_that_is_open_then():
    left = []
    first, second = trades(
        *(fill(1, "buy", 1, 100), fill(2, "buy", 0, 0, fees=3), fill(3, "sell", 1, 110)),
        *(
            fill(4, "buy", 0, 0, fees=50),
            fill(5, "sell", 1, 100),
            fill(6, "buy", 0, 0, fees=-2),
            fill(7, "buy", 1, 100),
        ),
        unmatched=left,
    )
    assert (first.pnl, first.fees, second.pnl, [each.id for each in left]) == (7, 3, 2, ["4"])


def test_a_fee_in_a_third_currency_is_named_and_not_taken_for_the_trade_s_own():
    bnb = {"other_fees": "0.01", "other_currency": "BNB"}
    (trade,) = trades(fill(1, "buy", 1, 100, **bnb), fill(2, "sell", 1, 110, **bnb))
    assert (trade.pnl, trade.fees) == (10, None)
    assert trade.notes.startswith("Fees of 0.02 BNB had no known rate")


def test_a_broker_s_net_result_is_not_charged_the_fees_again():
    (trade,) = trades(fill(1, "buy", 2, 100, fees=1), fill(2, "sell", 2, 110, fees=1, net_pnl="18.01"))
    assert (trade.pnl, trade.fees) == (Decimal("18.01"), 2)


def test_closes_whose_open_is_unknown_are_one_trade_with_the_broker_s_result():
    earlier, later = trades(
        fill(1, "sell", 1, 100, gross_pnl=5, fees=1),
        fill(2, "sell", 4, 100, gross_pnl=7, fees=4, closes=1),
        fill(3, "buy", 3, 99, gross_pnl=3),
    )
    assert (earlier.side, earlier.quantity, earlier.pnl, earlier.opened_at) == ("long", 2, 10, None)
    assert (later.id, later.side, later.quantity, later.pnl) == ("fill:2", "short", 3, 0)


def test_one_fill_can_end_an_unknown_position_and_open_the_next():
    found = trades(fill(1, "sell", 4, 100, gross_pnl=7, closes=1))
    assert [(each.id, each.status) for each in found] == [("fill:1:earlier", "closed"), ("fill:1", "open")]


def test_spot_is_never_short_and_dust_does_not_keep_a_trade_open():
    left, spot = [], {"contract": "spot"}
    found = trades(
        *(
            fill(1, "sell", 5, 90, **spot),
            fill(2, "buy", "0.999", 100, **spot),
            fill(3, "sell", "0.99", 110, **spot),
        ),
        *(fill(4, "buy", 1, 100, **spot), fill(5, "sell", 4, 110, fees=4, **spot)),
        unmatched=left,
    )
    assert [(each.side, each.status, each.pnl) for each in found] == [
        ("long", "closed", Decimal("9.9")),
        ("long", "closed", 9),
    ]
    assert [each.id for each in left] == ["1", "5"]


def test_a_gap_in_the_fills_invents_no_result():
    found = trades(
        fill(1, "buy", 1, 100), fill(9, "sell", 1, 500, closes=0), fill(10, "buy", 1, 499, closes=1)
    )
    assert [(each.side, each.status, each.pnl) for each in found] == [
        ("long", "open", None),
        ("short", "closed", 1),
    ]


def test_the_rest_of_a_holding_counts_if_it_is_sold_before_the_next_buy():
    spot = {"contract": "spot"}
    sales = (fill(2, "sell", "98.5", 1001, **spot), fill(3, "sell", "1.5", 500, **spot))
    (trade,) = trades(fill(1, "buy", 100, 1000, **spot), *sales)
    assert (trade.status, trade.pnl) == ("closed", Decimal("-651.5"))


def test_a_net_result_bears_only_its_own_share_of_the_entry_s_fees():
    exits = (fill(2, "sell", 1, 110, net_pnl=4), fill(3, "sell", 1, 110, fees=1))
    assert trades(fill(1, "buy", 2, 100, fees=10), *exits)[0].pnl == 8


def test_currencies_are_not_added_where_the_open_named_none():
    opening, first = fill(1, "buy", 2, 100), fill(2, "sell", 1, 110, currency="USD")
    assert trades(opening, first)[0].currency == "USD"
    with pytest.raises(InputError, match="is in JPY"):
        trades(opening, first, fill(3, "sell", 1, 110, currency="JPY"))
