"""Made-up exports of TradingView, NinjaTrader and QuantConnect."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

from tests.adapters.importers.files import imported, keys, read, refusal, table, trades_in, write, write_csv
from tradelore.adapters.importers.detect import read_history
from tradelore.core.domain.errors import InputError

CHART = """
Trade #|Type|Date and time|Signal|Price USD|Position size (qty)|Position size (value)|Net P&L USD|Net P&L %|MFE USD|MFE %|Cumulative P&L USD|Cumulative P&L %
1|Exit long|2026-01-05 11:00|Target|5010|2|50000|96|0.19|120|0.24|96|0.1
1|Entry long|2026-01-05 10:00|Dip|5000|2|50000|96|0.19|120|0.24|96|0.1
2|Exit short|2026-01-06 15:00|Stop|5025|1|25100|-27|-0.11|0|0|69|0.07
2|Entry short|2026-01-06 14:00|Fade|5020|1|25100|-27|-0.11|0|0|69|0.07
3|Exit long|2026-01-07 12:00|Open|5040|1|25150|48|0.19|50|0.2|117|0.12
3|Entry long|2026-01-07 09:00|Dip|5030|1|25150|48|0.19|50|0.2|117|0.12
"""  # noqa: E501
OLD_CHART = """
Trade #|Type|Signal|Date/Time|Price USD|Contracts|Profit NONE|Profit %|Cum. Profit NONE|Cum. Profit %|Run-up NONE|Run-up %
3|Exit Long|Open|||||||||
3|Entry Long|Dip|2026-01-07 09:00|5030|||||||
2|Exit Short|Stop|2026-01-06 15:00|5025|1|-27|-0.11|69|-0.03|0|0
2|Entry Short|Fade|2026-01-06 14:00|5020|1|-27|-0.11|69|-0.03|0|0
1|Exit Long|Target|2026-01-05 11:00|5010|2|96|0.19|96|0.1|120|0.24
1|Entry Long|Dip|2026-01-05 10:00|5000|2|96|0.19|96|0.1|120|0.24
"""  # noqa: E501
GRID = """
Trade number|Instrument|Account|Strategy|Market pos.|Qty|Entry price|Exit price|Entry time|Exit time|Entry name|Exit name|Profit|Cum. net profit|Commission|MAE|MFE|ETD|Bars|
1|ES 03-26|A7!Broker!Broker|Orb|Long|1|5000.00|5002.00|1/15/2026 9:30:05 AM|1/15/2026 9:31:00 AM|Entry|Target1|$96.00|$96.00|$4.00|$0.00|$0.00|$0.00|0|
2|ES 03-26|A7!Broker!Broker|Orb|Long|1|5000.00|4999.00|1/15/2026 9:30:05 AM|1/15/2026 9:35:00 AM|Entry|Stop2|($54.00)|$42.00|$4.00|$0.00|$0.00|$0.00|0|
3|MNQ 03-26|Sim101||Short|2|20000.00|19990.00|1/15/2026 1:00:00 PM|1/15/2026 1:05:00 PM|Fade_639040000000000001|Close|$38.00|$80.00|$2.00|$0.00|$0.00|$0.00|0|
"""  # noqa: E501
EXECUTIONS = """
Instrument|Action|Quantity|Price|Time|ID|E/X|Position|Order ID|Name|Commission|Rate|Account|Connection|
ES MAR26|Buy|1|5000.00|1/15/2026 9:30:05 AM|e1|Entry|1 L|o1|Orb|$2.00|1|A7|Live|
ES MAR26|Buy|1|5000.00|1/15/2026 9:30:05 AM|e2|Entry|2 L|o1|Orb|$2.00|1|A7|Live|
ES MAR26|Sell|3|5002.00|1/15/2026 9:31:00 AM|e3|Exit|1 S|o2|Flip|$6.00|1|A7|Live|
ES MAR26|Buy|1|5003.00|1/16/2026 9:31:00 AM|e4|Exit|-|o3|Close|$2.00|1|A7|Live|
"""
LEAN_CSV = """
Entry Time|Symbols|Exit Time|Direction|Entry Price|Exit Price|Quantity|P&L|Fees|MAE|MFE|IsWin|Order Ids
2026-01-05T15:00:00Z|SPY|2026-01-05T16:00:00Z|Sell|500.5|499.5|10|10.0|2.0|0|10|1|1,2
"""
LEAN_TRADE = {
    "symbol": {"value": "SPY", "id": "SPY R735QTJ8XC9X"},
    "entryTime": "2026-01-05T15:00:00Z",
    "exitTime": "2026-01-05T16:00:00Z",
    "entryPrice": 500.5,
    "exitPrice": 499.5,
    "direction": 1,
    "quantity": 10.0,
    "profitLoss": 10.0,
    "totalFees": 2.0,
    "orderIds": [1, 2],
}


def export(text, name="export.csv", separator=",", swap=None):
    for old, new in (swap or {}).items():
        assert old in text
        text = text.replace(old, new)
    return write_csv(table(text), name, separator)


def lines(text, *numbers):
    return "\n".join(text.strip().splitlines()[number] for number in numbers)


def results(trades):
    return [(trade.side, trade.pnl) for trade in trades]


def checks(path):
    history = read_history(path)
    list(history.trades)
    return [check.agrees for check in history.remarks.checks]


def lean(trades=(LEAN_TRADE,), **rest):
    totals = {"totalNumberOfTrades": 1, "totalProfitLoss": "10.0", "totalFees": "2.0"}
    return json.dumps({"totalPerformance": {"closedTrades": trades, "tradeStatistics": totals}, **rest})


def test_every_generation_of_tradingviews_header_gives_the_same_trades_without_the_open_one():
    newest = {"Trade #": "Trade number", "Position size": "Size", "P&L": "PnL"}
    files = [export(OLD_CHART, "a.csv"), export(CHART, "b.csv")]
    files.append(export(CHART, "c.csv", swap=newest | {"2026-01-07 12:00|Open|5040": "Open|Open|—"}))
    found = [trades_in(path, symbol="MES") for path in files]
    assert results(found[0]) == [("long", 96), ("short", -27)]
    assert {(each.currency, each.provenance) for trades in found for each in trades} == {("USD", "backtest")}
    assert keys(found[0]) == keys(found[1]) == keys(found[2])
    assert [checks(path) for path in files] == [[True]] * 3


@pytest.mark.parametrize("text", [CHART, OLD_CHART])
@pytest.mark.parametrize(
    "words",
    [
        ("Long-Einstieg", "Long-Ausstieg", "Short-Einstieg", "Short-Ausstieg", "Offen"),
        ("多头进场", "多头出场", "空头进场", "空头出场", "未平仓"),
    ],
)
def test_another_language_is_read_by_position(text, words):
    header, *rows = table(text)
    spoken = dict(zip(("entry long", "exit long", "entry short", "exit short", "open"), words, strict=True))
    header = [f"Spalte{at} {'%' if '%' in cell else 'USD'}" for at, cell in enumerate(header)]
    path = write_csv([header, *([spoken.get(cell.lower(), cell) for cell in row] for row in rows)])
    assert keys(trades_in(path)) == keys(trades_in(export(text)))
    assert checks(path) == [True]


def test_an_unknown_language_asks_for_english():
    assert "to English" in refusal(export(CHART, swap={"Exit long": "Poistu pitkä"}))


def test_a_workbook_gives_the_symbol_the_bar_and_a_second_total():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Net profit", 69])
    for title, rows in {
        "List": table(CHART),
        "Properties": [["Symbol", "CME:MES1!"], ["Timeframe", "1 hour"]],
    }.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save("book.xlsx")
    (first, _), said = read("book.xlsx", symbol="SPY")
    assert (first.symbol, first.known_at - first.closed_at) == ("CME:MES1!", timedelta(hours=1))
    assert "--symbol was not used" in said
    assert checks(Path("book.xlsx")) == [True, True]


@pytest.mark.parametrize(
    ("name", "symbol"),
    [("My_Dip_CME_MINI_MES1!_2026-01-08_ab12c.csv", "MES1!"), ("Dip_List_of_Trades_2026-01-08.csv", "Dip")],
)
def test_a_symbol_from_the_files_name_is_an_assumption(name, symbol):
    trades, said = read(export(CHART, name))
    assert (trades[0].symbol, "give --symbol" in said) == (symbol, True)


def test_a_futures_return_is_on_its_value_and_not_on_its_contracts():
    assert trades_in(export(CHART))[0].net_return == pytest.approx(96 / 50_000)
    assert trades_in(export(OLD_CHART))[0].net_return == pytest.approx(0.0019)


def test_a_later_export_under_another_name_adds_only_the_trade_that_closed_since():
    later = export(CHART, "later.csv", swap={"|Open|": "|Target|"})
    trades, reply = imported(export(CHART, "first.csv"), later)
    assert (reply.added, reply.duplicates, len({each.account for each in trades})) == (1, 2, 1)


def test_backtests_that_share_an_entry_do_not_overwrite_each_other():
    wider = export(CHART, "b.csv", swap={"5025": "5026", "-27": "-32"})
    other = export(CHART, "c.csv", swap={"5010": "5011", "96": "106"})
    trades, _ = imported(export(CHART, "a.csv"), wider, other, symbol="MES")
    assert sorted(each.pnl for each in trades) == [-32, -27, -27, 96, 106]


def test_pyramided_rows_that_are_identical_are_two_trades():
    twice = lines(CHART, 0, 1, 2) + "\n" + lines(CHART, 1, 2).replace("1|E", "2|E")
    trades, said = read(export(twice))
    assert (len(keys(trades)), "same entry as another" in said) == (2, True)


def test_an_earlier_exit_order_named_open_is_an_exit():
    assert len(trades_in(export(CHART, swap={"Target": "Open"}))) == 2


def test_a_damaged_list_is_refused_or_fails_its_total():
    assert "row 4: has no other row" in refusal(export(lines(CHART, 0, 1, 2, 3)))
    assert "row 2: has no other row" in refusal(export(lines(CHART, 0, 2, 3, 4)))
    assert "repeats the number" in refusal(export(lines(CHART, 0, 1, 2, 1, 2)))
    assert checks(export(lines(OLD_CHART, 0, 1, 2, 3, 4))) == [False]


def test_paper_trading_has_its_own_symbols_and_account():
    text = """
    Symbol|Trade number|Type|Date and time|Order ID|Price|Size (qty)|Net PnL USD|Commission USD
    NASDAQ:AAPL|9|Exit long|Jan 6, 2026, 09:30|2|202|3|5|1
    NASDAQ:AAPL|9|Entry long|Jan 5, 2026, 09:30|1|200|3|5|1
    """
    [trade] = trades_in(export(text))
    assert (trade.symbol, trade.account, trade.provenance, trade.fees) == (
        "NASDAQ:AAPL",
        "tradingview-paper",
        "paper",
        1,
    )


@pytest.mark.parametrize("text", [CHART, GRID, EXECUTIONS])
def test_another_time_zone_moves_trades_and_keeps_their_ids(text):
    (plain, _), (zoned, _) = imported(export(text)), imported(export(text), timezone="America/New_York")
    assert keys(plain) == keys(zoned)
    assert zoned[0].opened_at - plain[0].opened_at == timedelta(hours=5)


def test_ninjatrader_scale_outs_are_one_trade_and_simulated_accounts_are_paper():
    real, simulated = trades_in(export(GRID))
    assert (real.account, real.provenance, real.symbol, real.signal) == (
        "ninjatrader-A7",
        "imported",
        "ES MAR26",
        "Orb",
    )
    assert (real.quantity, real.exit_price, real.pnl, real.fees) == (2, Decimal("5000.5"), 42, 8)
    assert real.closed_at == datetime(2026, 1, 15, 9, 35, tzinfo=UTC)
    assert (simulated.provenance, simulated.signal, simulated.currency) == ("paper", "Fade", "USD")
    assert "would mix" in refusal(export(GRID), account="mine")


def test_a_later_scale_out_updates_its_trade_whatever_the_contracts_spelling():
    later = export(GRID, "later.csv", swap={"03-26": "MAR26"})
    trades, _ = imported(export(lines(GRID, 0, 1)), later)
    assert results(trades) == [("long", 42), ("short", 38)]


@pytest.mark.parametrize("swap", [{}, {"ES 03": "XX 03", "MNQ": "YY"}, {"Cum. net profit": "Other"}])
def test_a_profit_before_commission_is_told_by_the_total_or_the_prices(swap):
    gross = {"1|$96.00": "1|$100.00", "($54.00)": "($50.00)", "$38.00": "$40.00"}
    for changes in (swap, gross | swap):
        trades, said = read(export(GRID, swap=changes))
        assert ([each.pnl for each in trades], "taken as net" in said) == ([42, 38], False)


def test_missing_costs_are_not_taken_for_zero():
    trades, said = read(export(GRID, swap={"Commission": "Other"}))
    assert (trades[0].fees, "before costs" in said) == (None, True)
    [trade], said = read(export(LEAN_CSV, swap={"Fees": "Other"}))
    assert (trade.fees, "before costs" in said) == (None, True)


@pytest.mark.parametrize("shown", [("2", "-1", "20"), ("8", "-4", "80"), ("0.04%", "-0.02%", "0.05%")])
def test_a_profit_in_points_ticks_or_percent_is_refused_with_the_setting(shown):
    swap = dict(zip(("1|$96.00", "($54.00)", "$38.00"), ("1|" + shown[0], *shown[1:]), strict=True))
    assert "Display to Trades ($)" in refusal(export(GRID, swap=swap))


def test_amounts_without_a_sign_are_money_if_the_prices_agree():
    assert results(trades_in(export(GRID, swap={"$": ""}))) == [("long", 42), ("short", 38)]


def test_a_translated_grid_with_european_numbers_is_read():
    text = """
    N|Instrumento|Cuenta|Estrategia|Pos.|Cant.|Entrada|Salida|Desde|Hasta|De|A|Ganancia|Suma|Comisión|MAE|MFE|ETD|Barras
    1|FDAX 03-26|A7||Corta|1|24000,0|24050,0|15.01.2026 09:30:05|15.01.2026 09:31:00|||-1.253,50 €|-1.253,50 €|3,50 €|0|0|0|0
    """  # noqa: E501
    [trade] = trades_in(export(text, separator=";"))
    assert (trade.side, trade.pnl, trade.currency) == ("short", Decimal("-1253.5"), "EUR")


def test_two_strategy_analyzer_runs_are_two_accounts():
    run = {"A7!Broker!Broker": "Backtest", "Sim101": "Backtest"}
    first, second = export(GRID, "a.csv", swap=run), export(GRID, "b.csv", swap=run | {"1:00:00": "1:01:00"})
    trades, reply = imported(first, second, first)
    assert (len(trades), reply.added, {each.provenance for each in trades}) == (4, 0, {"backtest"})


@pytest.mark.parametrize("order", [(1, 2, 3, 4), (4, 3, 2, 1)])
@pytest.mark.parametrize("swap", [{}, {"1 L": "-", "2 L": "-", "1 S": "-"}])
def test_executions_keep_identical_fills_split_a_reversal_and_use_the_multiplier(order, swap):
    trades, _ = imported(export(lines(EXECUTIONS, 0, *order), swap=swap))
    assert results(trades) == [("long", 192), ("short", -54)]


def test_a_close_in_a_later_file_of_executions_invents_no_position():
    earlier, later = export(lines(EXECUTIONS, 0, 1, 2, 3), "a.csv"), export(lines(EXECUTIONS, 0, 4), "b.csv")
    assert imported(later)[0] == []
    assert results(imported(later, earlier, later)[0]) == [("long", 192), ("short", -54)]


def test_executions_of_an_unknown_contract_ask_for_the_trades_grid():
    with pytest.raises(InputError, match="row 2, Instrument: the point value of 'XX MAR26' is not known"):
        imported(export(EXECUTIONS, swap={"ES ": "XX "}))


def test_lean_results_of_every_spelling_are_one_backtest_net_of_fees():
    def capitalised(value):
        if isinstance(value, dict):
            return {key[0].upper() + key[1:]: capitalised(each) for key, each in value.items()}
        return list(map(capitalised, value)) if isinstance(value, list) else value

    newest = LEAN_TRADE | {"symbol": None, "symbols": ["SPY R735QTJ8XC9X"], "direction": "Short"}
    texts = lean(), json.dumps(capitalised(json.loads(lean()))), f'{{"backtest": {lean([newest])}}}'
    files = [write(text, f"{number}.json") for number, text in enumerate(texts)]
    [trade], _ = imported(*files, export(LEAN_CSV))
    assert (trade.symbol, trade.side, trade.pnl, trade.fees, trade.provenance) == (
        "SPY",
        "short",
        8,
        2,
        "backtest",
    )
    assert [checks(path) for path in files] == [[True]] * 3


def test_another_lean_backtest_is_another_account_and_a_missing_trade_fails_the_total():
    other = write(lean([LEAN_TRADE, LEAN_TRADE]), "b.json")
    assert len(imported(write(lean(), "a.json"), other)[0]) == 3
    assert checks(other) == [False]


def test_a_lean_order_tag_is_the_signal_unless_it_holds_figures():
    tagged = [trades_in(write(lean(orders={"1": {"tag": tag}})))[0] for tag in ("gap", "RSI at 71.3")]
    assert [(each.signal, each.rationale) for each in tagged] == [
        ("gap", None),
        ("unlabelled", "RSI at 71.3"),
    ]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (",All USD,All %,Long USD,Long %,Short USD,Short %\nNet profit,1,1,1,1,0,0", "List of trades"),
        ("Symbol,Side,Type,Qty,Fill Price,Status,Placing Time\nA,Buy,Market,1,2,Filled,x", "Trade history"),
        (
            "Performance,All trades,Long trades,Short trades\nTotal net profit,$1,$1,$0",
            "NinjaTrader's summary",
        ),
        (
            "Time,Symbol,Price,Quantity,Type,Status,Value,Tag\nx,SPY,1,1,Market,Filled,1,",
            "download its Trades",
        ),
        (lean([]), "whole result"),
        ('[{"orderEventId": 1}]', "order events"),
        (lean([LEAN_TRADE | {"profitLoss": None}]), "closed trade 1, P&L: is missing"),
        (lean([7]), "closed trade 1"),
    ],
)
def test_the_wrong_export_is_named_with_the_right_one(content, named):
    assert named in refusal(write(content))
