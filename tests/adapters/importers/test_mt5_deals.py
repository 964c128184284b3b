"""Tester reports, bare Deals tables and lists of deals from the Python package."""

import json
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from tests.adapters.importers.files import (
    REPORT,
    imported,
    read,
    refusal,
    table,
    trades_in,
    write,
    write_csv,
    write_html,
    write_terminal_xlsx,
)

TESTER = """
Bericht des Strategietesters
Example-Demo (Build 4000)
Einstellungen
Expertenprogramm:|Grid
Symbol:|EURUSD
Eingaben:|Mode=USD
Währung:|CHF
Ersteinzahlung:|10 000.00
Balken:|700|Ticks:|9000|Symbole:|1
Nettogewinn:|{total}|Rückgang absolut:|0.00|Rückgang Equity:|0.00
Bruttogewinn:|0.00|Rückgang maximal:|0.00 (0.00%)|Rückgang Equity:|0.00 (0.00%)
Eröffnungszeit|Auftrag|Symbol|Typ|Volumen|Preis|S / L|T / P|Zeit|Status|Kommentar
2026.01.05 10:00:00|2|EURUSD|buy|1 / 1|1.1000|1.0900||2026.01.05 10:00:00|filled|
Zeit|Trade|Symbol|Typ|Richtung|Volumen|Preis|Auftrag|Kommission|Swap|Gewinn|Kontostand|Kommentar
2026.01.01 00:00:00|1||balance|||||0.00|0.00|10 000.00|10 000.00|
{deals}
"""
START = datetime(2026, 1, 5, 10, tzinfo=UTC)
GRID = [
    ("buy", "in", 1, "1.1000", 0, "first"),
    ("buy", "in", 1, "1.0900", 0, "0.01397"),
    ("sell", "out", 1, "1.0950", 500, ""),
    ("sell", "out", 1, "1.0980", -200, "end of test"),
]
DUMP = """
ticket|order|time|time_msc|type|entry|magic|position_id|reason|volume|price|commission|swap|profit|fee|symbol|comment
1|0|1767600000|1767600000100|2|0|0|0|0|0.0|0.0|0.0|0.0|500.0|0.0||Deposit
2|11|1767607200|1767607200100|0|0|42|11|3|0.30000000000000004|2600.0|-1.0|0.0|0.0|0.0|XAUUSD|
3|12|1767610800|1767610800100|1|1|0|11|0|0.1|2610.0|0.0|0.0|100.0|-0.25|XAUUSD|half
4|13|1767614400|1767614400100|1|1|0|11|4|0.2|2590.0|0.0|-0.5|-200.0|0.0|XAUUSD|[sl 2590.00]
"""


def run_rows(deals, total=None):
    rows = (
        f"{START + timedelta(minutes=number):%Y.%m.%d %H:%M:%S}|{number}|EURUSD|"
        f"{side}|{way}|{volume}|{price}|{number}|0.00|0.00|{profit}|0.00|{comment}"
        for number, (side, way, volume, price, profit, comment) in enumerate(deals, 2)
    )
    total = sum(deal[4] for deal in deals) if total is None else total
    return table(TESTER.format(deals="\n".join(rows), total=total))


def results(trades):
    return {trade.id: trade.pnl for trade in trades}


@pytest.mark.parametrize("save", [write_html, write_terminal_xlsx, write_csv])
def test_a_translated_tester_report_is_a_backtest_whose_closes_find_their_own_entries(save):
    (first, second), reply = imported(save(run_rows(GRID)))
    assert results([first, second]) == {"2": -200, "3": 500}
    assert (first.provenance, first.currency, first.stop_price) == ("backtest", "CHF", Decimal("1.09"))
    assert (first.signal, second.signal) == ("first", "Grid")
    assert [(check.printed, check.agrees) for check in reply.files[0].checks] == [(300, True)]


def test_each_run_is_its_own_account_whatever_the_container_or_zone():
    runs = [
        trades_in(write_html(run_rows(GRID))),
        trades_in(write_csv(run_rows(GRID)), timezone="Asia/Tokyo"),
        trades_in(write_csv(run_rows([*GRID[:3], ("sell", "out", 1, "1.0990", -100, "")]))),
    ]
    same, again, other = (run[0].account for run in runs)
    assert same == again != other
    assert same.startswith("backtest-Grid-")


@pytest.mark.parametrize("seed", range(5))
def test_hedged_positions_closed_in_any_order_and_in_parts_keep_their_own_results(seed):
    chance, deals, held, expected = random.Random(seed), [], {}, {}
    prices = chance.sample(range(1000, 9000, 50), 40)
    while prices or held:
        if prices and (not held or chance.random() < 0.45):
            way, price, volume = chance.choice((1, -1)), prices.pop(), chance.choice((1, 2))
            held[str(len(deals) + 2)] = way, price, volume
            deals.append(("buy" if way > 0 else "sell", "in", volume, price, 0, ""))
            continue
        id = chance.choice(sorted(held))
        way, price, left = held.pop(id)
        volume, exit = chance.randint(1, left), price + chance.randint(-200, 900) * way
        if left > volume:
            held[id] = way, price, left - volume
        expected[id] = expected.get(id, 0) + (profit := way * (exit - price) * volume * 10)
        deals.append(("sell" if way > 0 else "buy", "out", volume, exit, profit, ""))
    assert results(trades_in(write_csv(run_rows(deals)))) == expected


def test_a_netting_run_is_one_trade_from_flat_to_flat():
    [trade] = trades_in(write_csv(run_rows([*GRID[:2], ("sell", "out", 2, "1.0960", 200, "")])))
    assert (trade.quantity, trade.entry_price, trade.stop_price) == (2, Decimal("1.095"), None)


def test_a_close_by_closes_the_positions_that_it_names():
    deals = [
        *GRID[:2],
        ("sell", "in", 1, "1.0950", 0, ""),
        ("sell", "out by", 1, "1.0950", 0, "#3 by #4"),
        ("buy", "out by", 1, "1.0900", 500, "#3 by #4"),
        ("sell", "out", 1, "1.0980", -200, ""),
    ]
    assert results(trades_in(write_csv(run_rows(deals)))) == {"2": -200, "3": 0, "4": 500}


def test_a_close_that_fits_no_position_pools_them_and_keeps_the_total():
    deals = [*GRID[:2], ("sell", "in", 1, "1.1", 0, ""), ("buy", "out", 1, "1.1", 0, "")]
    deals.append(("sell", "out", 2, "1.0960", 200, ""))
    assert results(trades_in(write_csv(run_rows(deals)))) == {"2": 200, "4": 0}


def test_a_running_number_in_the_comment_does_not_split_an_expert():
    names = [*(f"cycle_v2_{number}" for number in range(30)), "rsi 14", "rsi 21"]
    deals = [deal for name in names for deal in ((*GRID[0][:5], name), GRID[3])]
    assert {trade.signal for trade in trades_in(write_csv(run_rows(deals)))} == {
        "cycle_v2",
        "rsi 14",
        "rsi 21",
    }


def test_a_tester_report_without_trades_is_empty_and_a_cut_one_is_refused():
    assert trades_in(write_html(run_rows([]))) == []
    assert "cut off" in refusal(write_csv(run_rows(GRID)[:-1]))
    assert "without its deals" in refusal(write_csv(run_rows(GRID)[:13]))


def test_a_bare_deals_table_gives_the_reports_ids_and_results():
    rows = [row for row in table(REPORT)[11:19] if "Deposit" not in row]
    trades, warnings = read(write_csv(rows), account="mt5-7001", currency="EUR")
    assert {(each.account, each.id, each.pnl) for each in trades} == {
        ("mt5-7001", "11", 18),
        ("mt5-7001", "13", -1253),
    }
    assert "no total" in warnings


def test_a_testers_bare_deals_table_is_a_backtest():
    assert {trade.provenance for trade in trades_in(write_csv(run_rows(GRID)[13:]))} == {"backtest"}


def test_a_list_of_deals_is_net_of_every_cost_and_its_stake_is_not_in_lots():
    [trade], reply = imported(write_csv(table(DUMP)), timezone="Europe/Athens", currency="USD")
    assert (trade.pnl, trade.fees, trade.quantity) == (Decimal("-101.75"), Decimal("1.75"), Decimal("0.3"))
    assert (trade.signal, trade.stake, trade.opened_at) == (
        "magic 42",
        78_000,
        datetime(2026, 1, 5, 8, tzinfo=UTC),
    )
    assert "would count twice" in " ".join(reply.warnings)


def test_json_named_enums_and_spelled_times_give_the_same_trade():
    header, *rows = table(DUMP)
    numbers = [
        {
            name: cell if name in ("symbol", "comment") else json.loads(cell)
            for name, cell in zip(header, row, strict=True)
        }
        for row in rows
    ]
    named = [
        deal
        | {
            "type": ("DEAL_TYPE_BUY", "Sell", "BALANCE")[deal["type"]],
            "entry": ("IN", "DEAL_ENTRY_OUT")[deal["entry"]],
        }
        | {"time": datetime.fromtimestamp(deal["time"], UTC).isoformat()}
        for deal in numbers
    ]
    expected = imported(write_csv([header, *rows]), timezone="Europe/Athens")[0]
    for document in (numbers, {"login": 1, "deals": named[::-1]}):
        assert imported(write(json.dumps(document), "deals.json"), timezone="Europe/Athens")[0] == expected


@pytest.mark.parametrize("order", [1, -1])
def test_a_position_carries_across_lists_of_deals(order):
    header, *rows = table(DUMP)
    files = [write_csv([header, *rows[:3]], "january.csv"), write_csv([header, *rows[2:]], "february.csv")]
    [trade], _ = imported(*files[::order])
    assert (trade.status, trade.side, trade.pnl) == ("closed", "long", Decimal("-101.75"))


def test_enumerations_that_pandas_wrote_as_floats_keep_their_meaning():
    header, *rows = table(DUMP)
    floats = [[f"{cell}.0" if cell.isdecimal() else cell for cell in row] for row in rows]
    assert imported(write_csv([header, *floats]))[0] == imported(write_csv([header, *rows]))[0]


def test_a_close_without_its_open_invents_no_short():
    [trade], _ = imported(write_csv([table(DUMP)[0], table(DUMP)[4]]))
    assert (trade.side, trade.opened_at, trade.pnl) == ("long", None, Decimal("-200.5"))


def test_a_list_without_positions_or_reasons_is_paired():
    [trade] = trades_in(write_csv([row[:7] + row[9:] for row in table(DUMP)]))
    assert (trade.id, trade.pnl) == ("11", Decimal("-101.75"))
    assert imported(write_csv([row[:8] + row[9:] for row in table(DUMP)]))[0][0].pnl == trade.pnl


@pytest.mark.parametrize(
    ("before", "after", "place"),
    [
        ("|1|1|0|11|0|", "|1|9|0|11|0|", "row 4, Direction"),
        ("|1|1|0|11|0|", "|99|1|0|11|0|", "row 4, Type"),
        ("|1|1|0|11|0|", "|1|1|0|0|0|", "row 4, Position"),
        ("|100.0|", "||", "row 4, Profit"),
        ("4|13|", "3|13|", "row 5, Deal"),
    ],
)
def test_a_bad_deal_is_refused_with_its_place(before, after, place):
    with pytest.raises(ValueError, match=f"^report.csv, {place}: "):
        imported(write_csv(table(DUMP.replace(before, after))))
