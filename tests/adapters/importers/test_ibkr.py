from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.adapters.importers.files import imported, write
from tests.adapters.importers.ibkr_files import ACTIVITY, flex_xml, row
from tradelore.adapters.importers.detect import read_history
from tradelore.adapters.importers.ibkr.names import symbol_name
from tradelore.core.domain.errors import ConflictError, InputError
from tradelore.core.domain.symbols import canonical_symbol

NEXT_DAY, THIRD_DAY = "20260106;100000", "20260107;100000"
OPTION = {"symbol": "ACME  260116P00100000", "assetCategory": "OPT", "multiplier": 100}
COLUMNS = (
    "ClientAccountID,CurrencyPrimary,Symbol,DateTime,Quantity,TradePrice,Proceeds,"
    "FifoPnlRealized,LevelOfDetail"
)
ROWS = [
    "U1000001,USD,ACME,20260105;100000,10,100,-1000,0,EXECUTION",
    "U1000001,USD,ACME,20260106;100000,-10,105,1050,48,EXECUTION",
]
FRAMED = [
    *("BOF,U1000001,Mine,2,20260101,20260131,20260201;080000,100,100", "BOA,U1000001"),
    *(
        "BOS,POST,Positions",
        "ClientAccountID,Symbol,Quantity,MarkPrice",
        "U1000001,HELD,5,10",
        "EOS,POST,1,50",
    ),
    *("BOS,TRNT,Trades", COLUMNS, *ROWS, "EOS,TRNT,2,50", "EOA,U1000001", "EOF"),
]


def fills(path, **options):
    return [each.fill for each in read_history(path, **options).fills]


def refusal(path, **options):
    with pytest.raises(InputError) as caught:
        fills(path, **options)
    return str(caught.value)


def lines(rows):
    return write("\n".join(rows) + "\n")


def closing(quantity, price, result, time=NEXT_DAY, **changes):
    return row(quantity, price, time, openCloseIndicator="C", fifoPnlRealized=result, **changes)


def results(*paths, **options):
    return [(each.symbol, each.status, each.pnl) for each in imported(*paths, **options)[0]]


def said(reply):
    return " ".join(reply.warnings)


def test_the_brokers_result_is_preferred_and_is_already_net():
    (trade,), _ = imported(flex_xml([row(10, 100, taxes=-3), closing(-10, 105, 44.5)]))
    assert (trade.account, trade.pnl, trade.fees, trade.currency) == ("ibkr-U1000001", 44.5, 5, "USD")


def test_unknown_attributes_and_elements_are_ignored():
    assert len(fills(flex_xml([row(1, 2, brandNew="x"), '<Novelty quantity="many"><More/></Novelty>']))) == 1


def test_a_missing_field_is_named_with_its_place():
    assert "flex.xml, line 3, TradePrice: is missing" in refusal(flex_xml([row(1, 2), row(1, None)]))


def test_identical_fills_stay_two_and_an_overlapping_export_adds_nothing():
    path = flex_xml([row(5, 100), row(5, 100)])
    trades, reply = imported(path, flex_xml([row(5, 100), row(5, 100)], name="again.xml"))
    assert (trades[0].quantity, reply.fills) == (10, 0)


def test_an_id_given_to_different_fills_is_not_trusted():
    assert len({each.id for each in fills(flex_xml([row(1, 2, ibExecID="X"), row(3, 2, ibExecID="X")]))}) == 2


def test_statements_that_overlap_within_a_file_count_once():
    rows = [row(5, 100, tradeID=1), row(5, 100, tradeID=2)]
    assert imported(flex_xml(rows, rows, accounts=("U1", "U1")))[0][0].quantity == 10


def test_a_second_round_trip_in_one_second_is_a_second_trade():
    assert [each[2] for each in results(flex_xml([row(1, 10), row(-1, 15)] * 2))] == [3, 3]


def test_a_fill_through_zero_closes_one_trade_and_opens_the_next():
    flip = row(-15, 105, NEXT_DAY, openCloseIndicator="C;O", fifoPnlRealized=48.33)
    trades, _ = imported(flex_xml([row(10, 100), flip]))
    assert {(each.side, each.quantity, each.status) for each in trades} == {
        ("long", 10, "reversed"),
        ("short", 5, "open"),
    }


def test_a_close_whose_open_is_in_another_file_is_no_short():
    later, earlier = flex_xml([closing(-10, 105, 48)]), flex_xml([row(10, 100)], name="earlier.xml")
    assert [(each.side, each.opened_at) for each in imported(later)[0]] == [("long", None)]
    assert [(each.entry_price, each.pnl) for each in imported(later, earlier)[0]] == [(100, 48)]


def test_each_account_keeps_its_own_positions():
    path = flex_xml([row(1, 2)], [row(-1, 2)], accounts=("U1", "DU2"))
    assert [(each.account, each.provenance) for each in fills(path)] == [
        ("ibkr-U1", "imported"),
        ("ibkr-DU2", "paper"),
    ]
    assert "would mix the positions" in refusal(path, account="mine")


def test_zoneless_times_are_new_yorks_and_ids_do_not_follow_the_zone():
    path = flex_xml([row(1, 2)])
    (usual,), (moved,) = fills(path), fills(path, timezone="Asia/Tokyo")
    assert (usual.at.hour, moved.at.hour, usual.id) == (15, 1, moved.id)
    assert "New York" in imported(path)[1].files[0].assumed[0]


@pytest.mark.parametrize(
    "date", ["20260125", "2026-01-25", "01/25/2026", "25/01/2026", "01/25/26", "25-Jan-26", "012526"]
)
def test_every_date_and_time_format_of_flex(date):
    clocks = [between + clock for between in (";", ",", " ", "") for clock in ("100000", "10:00:00 EST")]
    rows = [row(1, 2, date + clock) for clock in clocks] + [
        row(1, 2, None, tradeDate=date, tradeTime="100000")
    ]
    assert {each.at for each in fills(flex_xml(rows))} == {datetime(2026, 1, 25, 15, tzinfo=UTC)}


def test_an_ambiguous_date_asks_for_the_flag():
    path = flex_xml([row(1, 2, "01/02/26;100000")])
    assert "--date-order" in refusal(path)
    assert fills(path, date_order="dmy")[0].at.month == 2


@pytest.mark.parametrize(
    ("stated", "quantity", "pnl"),
    [
        ({"assetCategory": "FUT", "symbol": "ESH6", "multiplier": 50}, 1, 123),
        ({"assetCategory": "BOND", "symbol": "X 6 1/4 03/15/30", "multiplier": 1}, 2000, 48),
        ({"assetCategory": "CRYPTO", "symbol": "BTC.USD-PAXOS"}, 2, 3),
    ],
)
def test_a_confirmation_states_no_result_so_the_multiplier_gives_it(stated, quantity, pnl):
    stated = {"tag": "TradeConfirm", "ibCommission": None, "commission": -1} | stated
    rows = [
        row(way * quantity, None, **stated).replace("/>", f' price="{price}"/>')
        for way, price in ((1, 100), (-1, 102.5))
    ]
    assert results(flex_xml(rows))[0][2] == pnl


def test_a_future_with_no_multiplier_and_no_result_is_refused():
    assert "Multiplier: is missing" in refusal(flex_xml([row(1, 6000, assetCategory="FUT", symbol="ESH6")]))


def test_unknown_commissions_are_not_zero():
    (trade,), reply = imported(flex_xml([row(1, 2, ibCommission=None), row(-1, 3, ibCommission=None)]))
    assert trade.fees is None
    assert "before costs" in said(reply)


def test_a_commission_in_another_currency_is_kept_apart():
    (fill,) = fills(flex_xml([row(1, 2, ibCommissionCurrency="EUR")]))
    assert (fill.fees, fill.other_fees, fill.other_currency) == (None, 1, "EUR")


def test_no_two_contracts_share_a_symbol():
    written = [
        *(("ACME", "STK"), ("ACME 16JAN26 2.5 C", "OPT"), ("ACME 16JAN26 25 C", "OPT")),
        *(("ACME 16JAN26 25 P", "OPT"), ("ACME 20FEB26 25 P", "OPT"), ("ESH6", "FUT"), ("ESM6", "FUT")),
        *(("NGH6 C2.5", "FOP"), ("NGH6 C25", "FOP")),
    ]
    assert len({canonical_symbol(symbol_name(*each, "USD")) for each in written}) == len(written)
    assert symbol_name("ACME  260116C00002500", "OPT", "USD") == symbol_name(*written[1], "USD")


def test_a_contract_under_its_underlyings_name_gets_its_terms():
    bare = OPTION | {"symbol": "ACME"}
    path = flex_xml([row(1, 2, expiry="20260116", strike=100, putCall="P", **bare)])
    assert fills(path)[0].symbol == "ACME 260116P00100000"
    assert "does not say which contract" in refusal(flex_xml([row(1, 2, **bare)]))


def test_a_cfd_and_a_second_listing_are_positions_of_their_own():
    rows = [row(1, 2), row(-1, 2, assetCategory="CFD", symbol="ACMEn"), row(-1, 2, currency="CAD")]
    assert results(flex_xml(rows)) == [("ACME", "open", None)] * 3


def test_an_expiry_ends_an_option():
    expiry = closing(1, 0, 199, notes="Ep", ibCommission=0, **OPTION)
    assert results(flex_xml([row(-1, 2, **OPTION), expiry]))[0][1:] == ("closed", 199)


def test_an_assigned_options_premium_counts_once_with_the_shares():
    rows = [
        row(-1, 2, **OPTION),
        row(1, 0, NEXT_DAY, tradeID=7, transactionType="BookTrade", **OPTION),
        '<OptionEAE tradeID="7" realizedPnl="0.00"/>',
        row(100, 100, NEXT_DAY, notes="A"),
        closing(-100, 100, 197, THIRD_DAY),
    ]
    assert sorted(each[2] for each in results(flex_xml(rows))) == [0, 197]


@pytest.mark.parametrize("naming", [{"origTradeID": 7, "dateTime": NEXT_DAY}, {}])
def test_a_cancelled_fill_gives_way_to_its_correction(naming):
    rows = [
        row(10, 100, tradeID=7, ibExecID="0a.0b.01.01"),
        row(-10, 100, buySell="BUY (Ca.)", **naming),
        row(10, 99, tradeID=7, ibExecID="0a.0b.01.02"),
    ]
    assert [(each.id, each.price) for each in fills(flex_xml(rows)) if each.quantity] == [("0a.0b.01.01", 99)]


def test_a_cancellation_without_its_fill_is_reported_and_is_no_sale():
    trades, reply = imported(flex_xml([row(-10, 100, transactionType="TradeCancel")]))
    assert not trades
    assert "took back a fill that is not in this file" in said(reply)


@pytest.mark.parametrize(("ratio", "held"), [("4 FOR 1", 400), ("1 FOR 10", 10)])
@pytest.mark.parametrize("way", [1, -1])
def test_a_split_leaves_one_trade_that_closes(ratio, held, way):
    action = {"tag": "CorporateAction", "description": f"ACME(US01) SPLIT {ratio} (ACME, ACME INC, US02)"}
    rows = [
        row(way * 100, 10, openCloseIndicator="O"),
        *(row(way * each, None, NEXT_DAY, fifoPnlRealized=0, **action) for each in (-100, held)),
        closing(-way * held, 1100 / held, way * 100 - 2, THIRD_DAY),
    ]
    assert results(flex_xml(rows)) == [("ACME", "closed", way * 100 - 2)]


def test_conversions_cash_and_other_actions_are_counted_and_holdings_named():
    rows = [
        row(100, 1.1, assetCategory="CASH", symbol="EUR.USD"),
        '<CashTransaction amount="5"/><Transfer symbol="MOVED" quantity="3"/>',
        row(-5, None, tag="CorporateAction", description="ACME(US01) MERGED (ACME, ACME INC, US01)"),
        row("0E-8", 1),
    ]
    trades, reply = imported(flex_xml(rows))
    assert (trades, sum(reply.files[0].skipped.values())) == ([], 5)
    assert "holdings of ACME, MOVED" in said(reply)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('<!DOCTYPE a [<!ENTITY e "x">]><FlexQueryResponse a="&e;"/>', "document type"),
        ('<FlexQueryResponse><Trades><Trade quantity="1', "cut off"),
        ("<FlexQueryResponse>" + "<a>" * 300, "nested"),
        ('<FlexQueryResponse a="' + "x" * 5_000_000, "over 4 MB"),
        ("<FlexQueryResponse><CashReport/></FlexQueryResponse>", "section Trades"),
        ("<FlexStatementResponse><Status>Fail</Status></FlexStatementResponse>", "not a statement"),
        ("\n".join(FRAMED[:-3]), "cut off"),
        (f"{COLUMNS}\n{ROWS[0][:-12]}", "cut off"),
        ("\n".join([*FRAMED[:6], "EOF"]), "section Trades"),
        (ACTIVITY[: ACTIVITY.index(",490,0,C")], "cut off"),
        (ACTIVITY.replace("Trades,Header", "Trades,Heading"), "no header above it"),
        ("Statement,Header,Name,Value\nTransaction History,Header,Date,Account\n", "transaction history"),
    ],
    ids=lambda each: each[:20],
)
def test_a_damaged_or_wrong_export_is_named(content, words):
    assert words in refusal(write(content))


@pytest.mark.parametrize(
    ("declared", "actual"), [("KOI8-R", "koi8-r"), ("UTF-8", "utf-16"), ("KOI8-R", "utf-8")]
)
def test_xml_in_any_encoding(declared, actual):
    prologue = f'<?xml version="1.0" encoding="{declared}"?>'
    assert fills(flex_xml([row(1, 2, symbol="СБЕР")], prologue=prologue, encoding=actual))[0].symbol == "СБЕР"


@pytest.mark.parametrize(
    "rows",
    [
        FRAMED,
        [COLUMNS, *ROWS, "ClientAccountID,Amount", "U1000001,5"],
        [each.replace(",", "|") for each in FRAMED],
        [f"HEADER,TRNT,{COLUMNS}", *(f"DATA,TRNT,{each}" for each in ROWS)],
        [COLUMNS, *(each.replace("EXECUTION", "ORDER") for each in ROWS)],
        [COLUMNS, *(ROWS[1].replace("EXECUTION", level) for level in ("ORDER", "CLOSED_LOT")), *ROWS],
        [COLUMNS, *ROWS, "ClientAccountID,Symbol,Quantity,TradePrice,TaxAmount", "U1000001,ACME,10,100,-1"],
    ],
    ids=["framed", "bare", "pipes", "section codes", "orders only", "every level", "taxes"],
)
def test_every_shape_of_flex_csv_gives_the_same_trade(rows):
    assert results(lines(rows)) == [("ACME", "closed", 48)]


def test_an_unknown_level_of_detail_is_not_dropped_silently():
    assert "may be trades" in said(imported(flex_xml([row(1, 2, levelOfDetail="NEW")]))[1])


def test_a_row_missing_from_a_flex_section_is_noticed():
    assert [each.agrees for each in imported(lines(FRAMED))[1].files[0].checks] == [True]
    assert "proceeds add up to 1050" in said(imported(lines([each for each in FRAMED if each != ROWS[0]]))[1])


def test_an_activity_statement_reconciles_and_warns_of_other_sources():
    trades, reply = imported(write(ACTIVITY))
    assert {(each.account, each.symbol, each.stake, each.pnl) for each in trades} == {
        ("ibkr-U1000001", "ACME", 10_000, 490),
        ("ibkr-U1000001", "ACME 260116C00012500", 80, None),
    }
    assert [(each.printed, each.agrees) for each in reply.files[0].checks] == [(490, True)]
    assert "no execution ids" in said(reply)
    assert "add up to 480" in said(imported(write(ACTIVITY.replace("490,0,C", "480,0,C")))[1])


def test_an_orders_executions_and_lots_do_not_repeat_it():
    part = 'Trades,Data,Trade,Stocks,USD,ACME,"2026-01-06, 10:00:00",-500,10.5,10,5250,-2.5,-5002.5,245,0,C\n'
    lot = "Trades,Data,ClosedLot,Stocks,USD,ACME,2026-01-05,500,10,,,,5002.5,245,,ST\n"
    detailed = ACTIVITY.replace("Trades,SubTotal,,Stocks", (part + lot) * 2 + "Trades,SubTotal,,Stocks")
    assert [each.id for each in fills(write(detailed))] == [each.id for each in fills(write(ACTIVITY))]


@pytest.mark.parametrize(
    "translated",
    [
        "Transaktionen Aktien Devisen Kategorie,Währung,Symbol,Zeit,Menge,Kurs,Schluss,Erlös,Gebühr,Basis,GV",
        "交易 股票 外汇 资产分类,货币,代码,日期/时间,数量,交易价格,收盘价格,收益,佣金/税,基础,已实现的损益",
    ],
)
def test_a_statement_in_another_language_gives_the_same_fills(translated):
    english = ACTIVITY[ACTIVITY.index("Asset Category,Currency,Symbol,Date") : ACTIVITY.index(",MTM P/L")]
    text = ACTIVITY
    for ours, theirs in zip(("Trades", "Stocks", "Forex", english), translated.split(), strict=True):
        text = text.replace(ours, theirs)
    assert fills(write(text)) == fills(write(ACTIVITY))


def test_an_activity_statements_split_is_applied():
    action = (
        "Corporate Actions,Header,Asset Category,Currency,Report Date,Date/Time,Description,Quantity\n"
        'Corporate Actions,Data,Stocks,USD,2026-01-09,"2026-01-08, 20:25:00",'
        '"HELD(US02) Split 3 for 1 (HELD, HELD INC, US02)",10\n'
    )
    split = fills(write(ACTIVITY + action))[-1]
    assert (split.symbol, split.quantity, split.price, split.closes) == ("HELD", 10, 0, Decimal(0))


@pytest.mark.parametrize("order", [1, -1])
def test_a_statement_and_a_flex_query_of_one_day_are_refused(order):
    paths = [write(ACTIVITY), flex_xml([row(400, 10, ibExecID="a"), row(600, 10, ibExecID="b")])]
    with pytest.raises(ConflictError, match="would count twice"):
        imported(*paths[::order])
    assert imported(paths[0], flex_xml([row(400, 10, THIRD_DAY, ibExecID="a")]))[1].fills == 1
