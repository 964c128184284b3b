"""MetaTrader 4 statements and tester reports, and MQL5 signals."""

from datetime import UTC, datetime
from decimal import Decimal
from itertools import pairwise

import pytest

from tests.adapters.importers.files import (
    imported,
    keys,
    read,
    refusal,
    table,
    trades_in,
    write,
    write_csv,
    write_xlsx,
)

STATEMENT = """
Account: 5001|Name: Example|Currency: GBP|Leverage: 1:100|2026 January 9, 12:00
Closed Transactions:
Ticket|Open Time|Type|Size|Item|Price|S / L|T / P|Close Time|Price|Commission|Taxes|Swap|Profit
90|2025.12.31 12:00:00|buy|0.01|profit|0|0|0|2025.12.31 12:00:00|0|0.00|0.00|-1.00|-40.00
||Summary trade result 12.2025
100|2026.01.02 08:00:00|balance|Deposit|5 000.00
101|2026.01.05 09:00:00|sell|0.50|xauusd|2600|2590|0|2026.01.05 11:00:00|2625.00|-3.00|-0.50|0.00|-1 250.00
|7|gold[sl]
104|2026.01.06 09:00:00|buy|0.20|eurusd|1.1000|0|0|2026.01.07 12:00:00|1.1030|-1.40|0.00|-0.60|60.00
|9|from #102[tp]
102|2026.01.06 09:00:00|buy|0.10|eurusd|1.1000|0|0|2026.01.06 12:00:00|1.1000|-0.70|0.00|0.00|0.00
|9|to #104
103|2026.01.06 09:00:00|buy|0.10|eurusd|1.1000|0|0|2026.01.06 13:00:00|1.1010|0.00|0.00|0.00|10.00
105|2026.01.07 09:00:00|buy limit|0.10|eurusd|1.0000|0|0|2026.01.07 10:00:00|1.1000|cancelled
106|2026.01.07 09:00:00|sell|0.00|eurusd|1.1010|0|0|2026.01.07 10:00:00|1.1010|0.00|0.00|0.00|0.00
||close hedge by #103
107|2026.01.08 09:00:00|buy|0.10|gbpusd|1.2500|0|0|2026.01.08 10:00:00|1.2510|0.00|0.00|0.00|10.00
||to #108
|-5.10|-0.50|-1.60|-1 210.00
Closed P/L:|-1 217.20
Open Trades:
Ticket|Open Time|Type|Size|Item|Price|S / L|T / P||Price|Commission|Taxes|Swap|Profit
108|2026.01.08 09:00:00|buy|0.30|gbpusd|1.2500|0|0||1.2400|0.00|0.00|0.00|-300.00
||from #107
109|2026.01.09 09:00:00|sell|0.10|usdjpy|150.00|0|0||150.10|0.00|0.00|0.00|-5.00
|Floating P/L:|-305.00
Working Orders:
Ticket|Open Time|Type|Size|Item|Price|S / L|T / P|Market Price|
110|2026.01.09 09:00:00|sell stop|0.10|usdjpy|149.00|0|0||150.10|
Deposit/Withdrawal:|5 000.00|Credit Facility:|0.00|
"""
LOG = """
Символ|EURUSD (Euro vs US Dollar)
Баров в истории|1068|Смоделировано тиков|7561|Качество моделирования|90.00%
Чистая прибыль|69.99|Общая прибыль|99.99|Общий убыток|-30.00
№|Время|Тип|Ордер|Объем|Цена|S / L|T / P|Прибыль|Баланс
1|2026.01.05 09:00|buy stop|1|0.10|1.1000|1.0900|0.0000|
2|2026.01.05 10:00|buy|1|0.10|1.1000|1.0900|0.0000|
3|2026.01.06 00:00|swap close|1|0.10|1.1050|1.0900|0.0000|50.00|1050.00
4|2026.01.06 00:00|swap open|2|0.10|1.105091|1.0900|0.0000|
5|2026.01.06 08:00|s/l|2|0.10|1.1020|1.1020|0.0000|-30.00|1020.00
6|2026.01.07 08:00|sell|3|0.30|1.1000|0.0000|0.0000|
7|2026.01.07 08:00|modify|3|0.30|1.1000|1.1100|0.0000|
8|2026.01.07 09:00|close|3|0.10|1.0990|1.1100|0.0000|10.00|1030.00
9|2026.01.07 09:00|sell|4|0.20|1.1000|1.1100|0.0000|
10|2026.01.07 23:59|close at stop|4|0.20|1.0980|1.1100|0.0000|40.00|1069.99
"""
SIGNAL = """Time;Type;Volume;Symbol;Price;S/L;T/P;Time;Price;Commission;Swap;Profit;Comment
2026.01.06 09:00:00;Sell;0.10;EURUSD;1.1000;;;2026.01.06 10:00:00;1.1000;-0.70;;;
2026.01.05 09:00:00;Buy;0.50;XAUUSD;2 600.00;;;2026.01.05 10:00:00;2 625.00;;-1.00;1 250.00;gold[tp]
2026.01.05 09:00:00;Buy;0.50;XAUUSD;2 600.00;;;2026.01.05 10:00:00;2 625.00;;-1.00;1 250.00;gold[tp]
2026.01.04 09:00:00;Buy Stop;0.10;EURUSD;1.2000;;;2026.01.04 10:00:00;1.1000;;;;cancelled
2026.01.02 08:00:00;Balance;;;;;;;;;;5 000.00;
"""
MT5_SIGNAL = """Time;Type;Volume;Symbol;Price;Volume;Time;Price;Commission;Swap;Profit
2026.01.05 09:00:00;Buy;0.30;EURUSD;1.1000;{closed};2026.01.05 {hour}:00:00;1.1010;-0.08;;{profit}
"""


def page(rows, title="Statement: 5001", tooltips=None, encoding="utf-8"):
    lines = []
    for first, *rest in rows:
        tip = f' title="{tooltips[first]}"' if first in (tooltips or {}) else ""
        lines.append(f"<tr><td{tip}>{first}</td>{''.join(f'<td>{cell}</td>' for cell in rest)}</tr>")
    head = f"<head><title>{title}</title><style>.msdate {{}}</style></head>"
    return write(f"<html>{head}<body><table>{''.join(lines)}</table></body></html>", "page.htm", encoding)


def log_page(text=LOG):
    return page(table(text), "Strategy Tester: Levels", encoding="cp1251")


def test_a_statement_gives_one_trade_a_position_and_reconciles_with_its_archive():
    trades, reply = imported(page(table(STATEMENT)))
    assert {each.id: (each.status, each.pnl, each.signal) for each in trades} == {
        "101": ("closed", Decimal("-1253.5"), "gold"),
        "102": ("closed", Decimal("57.3"), "magic 9"),
        "103": ("closed", 10, "unlabelled"),
        "107": ("partial", 10, "unlabelled"),
        "109": ("open", None, "unlabelled"),
    }
    assert {(each.account, each.currency, each.stop_price) for each in trades} == {("mt4-5001", "GBP", None)}
    assert reply.files[0].skipped == {
        "summaries of archived trades": 1,
        "deposits, withdrawals and other balance entries": 1,
        "pending orders": 2,
        "orders that a close-by emptied": 1,
    }
    assert [check.agrees for check in reply.files[0].checks] == [True]


def test_partial_closes_give_the_whole_volume_and_the_mean_exit():
    trade = trades_in(page(table(STATEMENT)))[1]
    assert (trade.quantity, trade.exit_price, trade.closed_at.day) == (Decimal("0.3"), Decimal("1.102"), 7)


def test_a_plain_statement_has_its_comments_in_tooltips():
    rows = table(STATEMENT)
    tooltips = {
        above[0]: f"#{row[1]} {row[2]}" if row[1] else row[2]
        for above, row in pairwise(rows)
        if len(row) == 3 and above[0].isdecimal() and "Floating P/L:" not in row
    }
    plain = [row for row in rows if row[0] or len(row) > 3]
    assert trades_in(page(plain, tooltips=tooltips)) == trades_in(page(rows))


@pytest.mark.parametrize("save", [write_csv, write_xlsx, page])
def test_a_translated_statement_in_any_container_gives_the_same_trades(save):
    text = STATEMENT
    for before, after in {
        "Ticket": "订单",
        "Price": "价格",
        "Account: ": "账户\uff1a",
        "Profit": "获利",
    }.items():
        text = text.replace(before, after)
    assert trades_in(save(table(text))) == trades_in(page(table(STATEMENT)))


def test_an_older_statement_has_no_taxes_column():
    rows = [row[:11] + row[12:] if len(row) == 14 else row for row in table(STATEMENT)]
    trades, warnings = read(page(rows))
    assert (trades[0].pnl, "add up to -1216.7," in warnings) == (-1253, True)


def test_a_later_statement_closes_the_rest_under_the_first_ticket():
    rest = "108|2026.01.08 09:00|buy|0.3|gbpusd|1.25|0|0|2026.01.09 13:00|1.24|0|0|0|-300\n||from #107\n"
    later = STATEMENT[: STATEMENT.index("|-5.10")] + rest + "Closed P/L:|-1 517.20"
    trades, reply = imported(write_csv(table(STATEMENT), "earlier.csv"), page(table(later)))
    assert (reply.added, [each.pnl for each in trades if each.id == "107"]) == (0, [-290])


def test_a_statement_that_lacks_the_first_part_adds_no_second_trade():
    rows = [row for row in table(STATEMENT) if row[0] != "102" and "to #104" not in row]
    trades, reply = imported(write_csv(table(STATEMENT), "whole.csv"), page(rows))
    assert (len(trades), reply.updated, "Export All History" in " ".join(reply.warnings)) == (5, 0, True)


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("0.00|-1 250.00", "0.00|", "row 7, Profit"),
        ("101|2026.01.05 09:00:00", "101|soon", "row 7, Time"),
        ("103|2026", "101|2026", "row 13, Position"),
        ("|Swap|Profit\n90", "|Swap|Profit|Pips\n90", "row 3"),
        ("Closed P/L:|-1 217.20", "Closed", "cut off"),
    ],
)
def test_a_damaged_statement_is_refused_with_its_place(before, after, said):
    assert said in refusal(write_csv(table(STATEMENT.replace(before, after))))


def test_a_testers_rollovers_and_partial_closes_are_one_trade_each():
    (rolled, parted), warnings = read(log_page())
    assert (rolled.id, rolled.pnl, rolled.quantity, rolled.exit_price) == (
        "1",
        20,
        Decimal("0.1"),
        Decimal("1.102"),
    )
    assert (parted.id, parted.side, parted.quantity) == ("3", "short", Decimal("0.3"))
    assert (rolled.stop_price, parted.stop_price) == (Decimal("1.09"), Decimal("1.11"))
    assert (rolled.symbol, rolled.signal, rolled.provenance) == ("EURUSD", "Levels", "backtest")
    assert "each of its 4 closes" in warnings


def test_a_testers_rounded_profits_add_up_to_its_total_and_its_fees_are_unknown_not_zero():
    trades = trades_in(log_page())
    assert (sum(each.pnl for each in trades), {each.fees for each in trades}) == (Decimal("69.99"), {None})


def test_a_testers_close_by_leaves_a_rest_that_is_the_same_trade():
    events = """1|2026.01.05 09:00|buy|1|0.30|1.1000|0|0|
    2|2026.01.05 10:00|sell|2|0.10|1.1050|0|0|
    3|2026.01.05 11:00|close by|1|0.10|1.1050|0|0|50.00|1050.00
    4|2026.01.05 11:00|close by|2|0.00|1.1050|0|0|0.00|1050.00
    5|2026.01.05 11:00|buy|3|0.20|1.1000|0|0|
    6|2026.01.05 12:00|close|3|0.20|1.1010|0|0|19.99|1069.99"""
    trades = trades_in(log_page(LOG[: LOG.index("1|2026.01.05 09")] + events))
    assert [(each.id, each.pnl) for each in trades] == [("1", Decimal("69.99")), ("2", 0)]


def test_a_testers_bare_log_needs_a_symbol():
    path = write_csv(table(LOG)[3:])
    assert "--symbol" in refusal(path)
    assert len(trades_in(path, symbol="EURUSD")) == 2


def test_a_cut_or_edited_log_and_an_optimisation_are_refused():
    assert "cut off" in refusal(write_csv(table(LOG)[:-1]))
    assert "order 1 is not open" in refusal(write_csv(table(LOG)[:5] + table(LOG)[6:]))
    assert "optimisation" in refusal(page([["Pass", "Profit"], ["1", "5.00"]], "Strategy Tester: Levels"))


def test_identical_rows_of_a_signal_are_two_trades_and_a_blank_is_zero():
    trades = trades_in(write(SIGNAL))
    assert [(each.pnl, each.signal) for each in trades] == [
        *[(1249, "gold")] * 2,
        (Decimal("-0.7"), "unlabelled"),
    ]
    assert len(keys(trades)) == 3


def test_a_signals_ids_hold_in_another_zone_and_in_a_longer_export():
    header, _, *older = SIGNAL.splitlines(keepends=True)
    moved = trades_in(write("".join([header, *older])), timezone="Europe/Athens")
    assert moved[0].opened_at == datetime(2026, 1, 5, 7, tzinfo=UTC)
    assert keys(moved) < keys(trades_in(write(SIGNAL)))


def test_a_column_of_the_traders_own_changes_no_trade_of_a_signal():
    assert trades_in(write(SIGNAL.replace("\n", ";mine\n"))) == trades_in(write(SIGNAL))


def test_a_signals_position_that_was_closed_in_part_is_completed_not_repeated():
    part = write(MT5_SIGNAL.format(closed="0.10", hour=10, profit=10), "part.csv")
    [trade], _ = imported(part, write(MT5_SIGNAL.format(closed="0.30", hour=12, profit=30)))
    assert (trade.quantity, trade.pnl) == (Decimal("0.3"), Decimal("29.92"))


def test_a_signals_open_positions_are_named_as_the_wrong_export():
    assert "History tab" in refusal(
        write("Time;Type;Volume;Symbol;Price;S/L;T/P;Price;Commission;Swap;Profit\n")
    )
