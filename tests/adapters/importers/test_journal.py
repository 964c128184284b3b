from datetime import UTC, datetime, time
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

from tests.adapters.importers.files import imported, keys, read, refusal, table, trades_in, write, write_csv
from tradelore.adapters.importers.detect import read_history
from tradelore.adapters.importers.journal import journal

JOURNAL = """
Ticker|Direction|Entry Date|Exit Date|Entry|Exit|Shares|P&L|Setup|Notes
AAPL|Long|2026-01-05 10:00:21|2026-01-05 15:00:40|100|102|10|20|breakout|calm
MSFT|Short|2026-01-06 10:00:05|2026-01-07 11:00:00|200|203|5|-15|fade|
"""
UNSIGNED = """
Pair|Type|Date|Entry|Exit|Outcome|P & L
XAU/USD|BUY/LONG|August 7, 2024 6:00 AM (GMT+5:30)|2384|2380|SL HIT|4
XAU/USD|SELL/SHORT|August 8, 2024 6:00 AM (GMT+5:30)|2413|2408|TP HIT|5
"""
PASTED = """
Time|Ticket|Item|Type|Lots|Price|Time|Price|Commission|Swap|Profit
2026.01.05 10:00|700011|EURUSD|buy|0.2|1.1000|2026.01.06 12:00|1.1010|-1.40|0.60|20.00
2026.01.07 09:00|700012|EURUSD|sell|0.1|1.1000|2026.01.07 11:00|1.1020|-0.70|-0.10|-20.00
"""


def file(text, name="journal.csv"):
    return write_csv(table(text), name)


def results(text, **options):
    return [trade.pnl for trade in trades_in(file(text), **options)]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in table(rows) if isinstance(rows, str) else rows:
            sheet.append(row)
    book.save("journal.xlsx")
    return Path("journal.xlsx")


def test_a_journal_is_read_by_its_headings_and_says_which_column_was_what():
    (first, second), said = read(file(JOURNAL), currency="eur")
    assert (first.symbol, first.side, first.signal, first.pnl) == ("AAPL", "long", "breakout", 20)
    assert (first.entry_price, first.exit_price, first.quantity, first.currency) == (100, 102, 10, "EUR")
    assert (first.notes, first.fees) == ('{"Notes":"calm"}', None)
    assert second.closed_at == datetime(2026, 1, 7, 11, tzinfo=UTC)
    assert "closed_at=Exit Date, entry_price=Entry" in said
    assert "fees are unknown" in said


@pytest.mark.parametrize(
    ("headings", "side"),
    [
        ("Símbolo|Tipo|Fecha de cierre|Beneficio (€)", "Venta"),
        ("Ativo|Operação|Data de saída|Resultado EUR", "Venda"),
        ("Währungspaar|Richtung|Ausstiegsdatum|Gewinn/Verlust in €", "Verkauf"),
        ("Paire|Sens|Date de clôture|Résultat net (EUR)", "Vente"),
        ("Инструмент|Направление|Дата закрытия|Прибыль (EUR)", "Шорт"),
        ("品种|方向|平仓时间|盈亏(EUR)", "做空"),
    ],
)
def test_headings_and_sides_are_read_in_other_languages(headings, side):
    (trade,) = trades_in(file(f"{headings}\nDAX|{side}|13.01.2026 10:00|-12,5"))
    assert (trade.side, trade.pnl, trade.currency, trade.closed_at.day) == ("short", -12.5, "EUR", 13)


def test_rows_pasted_from_a_platform_have_their_costs_deducted():
    first, second = trades_in(file(PASTED))
    assert (first.id, first.exit_price, first.closed_at.day) == ("700011", Decimal("1.101"), 6)
    assert (first.pnl, first.fees, second.pnl) == (Decimal("19.2"), Decimal("0.8"), Decimal("-20.8"))


@pytest.mark.parametrize(
    ("headings", "cells", "pnl", "fees"),
    [
        ("P&L|Fees", "20|2", 18, 2),
        ("P&L|Fees", "18|2", 18, 2),
        ("Gross P&L|Commission|Tax", "21|2|1", 18, 3),
        ("P&L|Net P&L", "20|18", 18, 2),
        ("Net P&L|Commission", "18|-2", 18, 2),
        ("P&L %|P&L (pips)|P&L ($)", "2|200|18", 18, None),
    ],
)
def test_the_result_is_net_however_the_journal_states_it(headings, cells, pnl, fees):
    text = f"Symbol|Side|Closed|Entry|Exit|Qty|{headings}\nSPY|long|2026-01-05|100|102|10|{cells}"
    (trade,) = trades_in(file(text))
    assert (trade.pnl, trade.fees) == (pnl, fees)


def test_a_result_that_may_be_gross_or_net_names_both_flags():
    text = "Symbol|Side|Closed|P&L|Fees\nSPY|long|2026-01-05|-20|2"
    assert '--map "pnl=P&L" if it is net, or --map "gross_pnl=P&L"' in refusal(file(text))
    assert results(text, columns=["pnl=P&L"]) == [-20]
    assert results(text, columns=["gross_pnl=P&L"]) == [-22]


def test_two_columns_of_results_need_a_choice():
    text = "Symbol|Side|Closed|Profit|Result\nSPY|long|2026-01-05|-20|-2"
    assert "--map pnl=Profit or --map pnl=Result" in refusal(file(text))
    assert results(text, columns=["pnl=Result"]) == [-2]
    assert "several columns" in refusal(file(text), columns=["gross_pnl=none"])


def test_losses_in_a_column_of_their_own_count():
    assert results("Pair|Side|Closed|Profit|Loss\nA|buy|2026-01-05|7|\nA|buy|2026-01-06||3") == [7, -3]


def test_unsigned_results_are_refused_until_a_flag_gives_the_sign():
    assert "--map sign=Outcome" in refusal(file(UNSIGNED))
    assert "moved against" in refusal(file(UNSIGNED.replace("Outcome", "Mood")))
    assert (
        results(UNSIGNED, columns=["sign=Outcome"]) == results(UNSIGNED, columns=["sign=prices"]) == [-4, 5]
    )
    assert results(UNSIGNED, columns=["sign=none"]) == [4, 5]
    assert "row 3, Outcome" in refusal(file(UNSIGNED.replace("TP HIT", "hm")), columns=["sign=Outcome"])


def test_many_results_without_one_loss_are_not_believed():
    assert "unsigned" in refusal(file("Pair|Side|Closed|Profit" + "\nA|buy|2026-01-05|7" * 10))


def test_a_file_with_no_header_is_mapped_by_number():
    rows = UNSIGNED.split("\n", 2)[2]
    assert "--map symbol=1" in refusal(file(rows))
    assert results(rows, columns=["symbol=1", "side=2", "closed_at=3", "sign=6", "pnl=7"]) == [-4, 5]


def test_unknown_headings_are_mapped_by_name_and_the_symbol_may_be_given():
    path = file("Way|Done|Money\nlong|2026-01-05|-3")
    (trade,) = trades_in(path, columns=["side=way", "closed_at=Done", "pnl=Money"], symbol="ES")
    assert (trade.symbol, trade.pnl) == ("ES", -3)
    assert "--symbol" in refusal(path, columns=["side=way", "closed_at=Done", "pnl=Money"])
    assert "did you mean closed_at" in refusal(path, columns=["close_at=Done"])
    assert "no column 'Cash'" in refusal(path, columns=["side=Way", "pnl=Cash"])


def test_day_and_month_are_never_guessed():
    path = file("Pair|Side|Closed|Profit\nA|buy|01/02/2026|-7")
    assert "--date-order" in refusal(path)
    assert trades_in(path, date_order="dmy")[0].closed_at.month == 2


def test_an_opening_time_is_not_taken_for_the_close():
    path = file("Pair|Side|Opened|Profit\nA|buy|2026-01-05|-7")
    assert "--map closed_at=Opened" in refusal(path)
    assert trades_in(path, columns=["closed_at=Opened"])[0].closed_at.day == 5


def test_a_day_and_its_hours_may_be_in_separate_columns():
    headings = ["Date", "Entry Time", "Exit Time (EST)", "Symbol", "L/S", "P/L"]
    day = datetime(2026, 1, 5, tzinfo=UTC).date()
    path = workbook(Log=[headings, [day, time(9, 30), time(10), "ES", "S", -5]])
    assert trades_in(path)[0].closed_at == datetime(2026, 1, 5, 15, tzinfo=UTC)
    (trade,) = trades_in(file("Date|Time In|Time Out|Symbol|L/S|P/L\n2026-01-05|23:30|0:15|ES|L|-5"))
    assert trade.closed_at == datetime(2026, 1, 6, 0, 15, tzinfo=UTC)


def test_side_and_symbol_may_share_a_cell():
    rows = [
        ["Symbol", "Closed", "PnL"],
        ["S\nXAUUSD.tv", "2026-01-05", "1"],
        ["BTC long", "2026-01-05", "-1"],
    ]
    found = [(trade.side, trade.symbol) for trade in trades_in(write_csv(rows))]
    assert found == [("short", "XAUUSD.tv"), ("long", "BTC")]


STATES = """
Pair|Side|Opened|Closed|Entry|Profit|Status
A|buy|2026-01-05|2026-01-06|10|-7|Closed
B|buy|2026-01-07||11|3|Open
C|buy|2026-01-08||12||Cancelled
|deposit|2026-01-09|||500|
|||||0|
Total|||||-7|
"""


def test_open_rows_stay_open_and_other_rows_are_counted_and_reconciled():
    history = read_history(file(STATES))
    assert [(each.trade.status, each.trade.pnl) for each in history.trades] == [
        ("closed", -7),
        ("open", None),
    ]
    assert sum(history.remarks.skipped.values()) == 4
    assert [check.agrees for check in history.remarks.checks] == [True]
    assert "add up to -7, but" in read(file(STATES.replace("Total|||||-7", "Total|||||-9")))[1]


def test_a_row_that_is_closed_later_closes_the_same_trade():
    later = STATES.replace("|11|3|Open", "2026-01-08|11|4|Closed")
    trades, reply = imported(file(STATES), file(later, "later.csv"))
    assert (sorted(trade.pnl for trade in trades), reply.added, reply.updated) == ([-7, 4], 0, 1)


def test_edits_to_notes_setups_results_and_seconds_add_no_trade():
    edited = JOURNAL.replace("calm", "rushed").replace("fade", "gap").replace("|-15|", "|-16|")
    trades, reply = imported(file(JOURNAL), file(edited.replace("10:00:21", "10:00"), "edited.csv"))
    assert reply.added == 0
    assert [(trade.signal, trade.pnl) for trade in trades] == [("breakout", 20), ("gap", -16)]
    assert keys(trades) == keys(trades_in(file(JOURNAL), timezone="Asia/Tokyo"))


def test_partial_exits_and_identical_rows_keep_their_ids_when_sorted():
    headings, first, second = table(JOURNAL)
    rest = [*first[:3], "2026-01-06 15:00", "100", "99", "4", "-4", "", ""]
    rows = [first, rest, second, second]
    found = [
        {(trade.id, trade.pnl) for trade in trades_in(write_csv([headings, *each]))}
        for each in (rows, rows[::-1])
    ]
    assert found[0] == found[1]
    assert len(found[0]) == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Time|Symbol|Side|Price|Qty|Fee|Realized PnL\n2026-01-05|A|sell|9|1|0|-2", "list of fills"),
        ("Close Time|Symbol|Side|Price|Strategy|PnL\n2026-01-05|A|sell|9|x|-2", "list of fills"),
        ("Date|Symbol|Side|Profit\n2026-01-05|A|sell|-2", "not fills or cash movements"),
        ("Date|Symbol|Side|Qty|Price|Net Amount\n2026-01-05|A|buy|1|9|-9", "pnl: no such column"),
        ("Date|Symbol|Type|Profit|Balance\n2026-01-05|A|Funding|-9|91", "side: no such column"),
        (
            "Closed|Symbol|Side|Entry|Exit|PnL"
            + "\n2026-01-05|A|sell|9|10|1" * 3
            + "\n2026-01-06|A|sell|9|8|-1",
            "closing order",
        ),
    ],
)
def test_fills_and_cash_movements_are_not_taken_for_trades(text, cause):
    assert cause in refusal(file(text))


def test_an_unreadable_detail_becomes_a_note_but_an_unreadable_result_stops_the_import():
    (first, _), said = read(file(JOURNAL.replace("|10|20|", "|a few|20|")))
    assert (first.quantity, first.notes) == (None, '{"Notes":"calm","Shares":"a few"}')
    assert "row 2, Shares" in said
    assert "row 3, P&L: '-15 pips'" in refusal(file(JOURNAL.replace("-15", "-15 pips")))
    assert "row 3, P&L: is empty" in refusal(file(JOURNAL.replace("-15", "")))
    mistyped = JOURNAL.replace("Short", "Shrot") + "X|Long|2026-01-05|2026-01-05||||1"
    assert "row 3, Direction" in refusal(file(mistyped))


@pytest.mark.parametrize(
    "reasons",
    [
        "Ticket|Reason\n700012|Why: news\n700099|typo",
        "Ticket|700012\nWhy|news\nTrade|2\nTicket|700099\nWhy|typo",
    ],
)
def test_reasons_come_from_another_sheet_by_ticket(reasons):
    trades, said = read(workbook(Trades=PASTED, Diary=reasons))
    assert [trade.rationale for trade in trades] == [None, "Why: news"]
    assert "'700099'" in said


def test_sheets_with_the_same_headings_are_one_journal():
    assert len(trades_in(workbook(Jan=JOURNAL, Feb=JOURNAL.replace("-01-", "-02-"), Sum="Total|5"))) == 4
    assert "different columns" in refusal(workbook(Jan=JOURNAL, Feb=PASTED))


def test_a_journal_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(journal, "MAX_JOURNAL_ROWS", 1)
    assert "limit" in refusal(file(JOURNAL))


def test_a_ticket_that_a_spreadsheet_rounded_is_refused():
    assert "--map id=none" in refusal(write(file(PASTED).read_text().replace("700011", "7.00011E+11")))


def test_real_unsigned_journals_match_their_totals_once_mapped(shared):
    folder = shared / "samples" / "journal"
    by_number = ["symbol=1", "closed_at=2", "side=6", "sign=9", "pnl=10"]
    for name, columns, total in (("21", ["sign=Outcome"], "-8.18"), ("headerless", by_number, "-3.54")):
        trades = trades_in(folder / f"notion-gold-{name}.csv", columns=columns)
        assert sum(trade.pnl for trade in trades) == Decimal(total)


@pytest.mark.parametrize(
    ("header", "start"),
    [("Date,Side,Qty,Symbol", "long,10,AAPL"), ("Date,ID,Symbol,Side,Qty", "7,AAPL,long,10")],
)
def test_a_journal_as_wide_as_a_metatrader_table_is_not_read_by_position(header, start):
    header += ",Price,Stop,Target,Date Out,Price Out,Fees,P&L,Balance"
    path = write(f"{header}\n2026-01-05 10:00,{start},100,95,110,2026-01-06 10:00,98,1,-21,9979\n")
    assert [each.pnl for each in trades_in(path, columns=["pnl=P&L"])] == [-21]
    assert [each.pnl for each in trades_in(path)] == [-21]
