import json
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from tests.adapters.importers.files import imported, read, write, write_xlsx
from tradelore.adapters.importers.exchanges.executions import Execution
from tradelore.adapters.importers.exchanges.markets import binance_future, bybit_future, spot_pair
from tradelore.adapters.importers.exchanges.positions import settle_closes
from tradelore.core.domain.errors import InputError

OLD_SPOT = "Date(UTC),Market,Type,Price,Amount,Total,Fee,Fee Coin"
SPOT = "Date(UTC),Pair,Side,Price,Executed,Amount,Fee"
FUTURES = "Date(UTC),Symbol,Side,Price,Quantity,Fee,Fee Coin,Realized Profit"
CLOSED = "Contracts,Closing Direction,Qty,Entry Price,Exit Price,Closed P&L,Exit Type,Trade Time(UTC+0)"
SITE = "time,coin,dir,px,sz,ntl,fee,closedPnl"
DAMAGED = "Account,Coin,px,sz,Side,Timestamp IST,Start Position,Direction,Closed PnL,Fee,Trade ID"


def file(header, *rows, name="history.csv"):
    """`@3` in a row is three o'clock on one day."""
    text = "\n".join((header, *rows, ""))
    for hour in range(10):
        text = text.replace(f"@{hour},", f"2024-03-15 0{hour}:00:00,").replace(
            f",@{hour}\n", f",2024-03-15 0{hour}:00:00\n"
        )
    return write(text, name)


def outcomes(*paths, **options):
    trades = sorted(
        imported(*paths, **options)[0], key=lambda each: (each.opened_at or each.closed_at, each.side)
    )
    return [(each.side, each.status, each.pnl and float(each.pnl)) for each in trades]


def said(*paths, **options):
    return " ".join(imported(*paths, **options)[1].warnings)


def refusal(path):
    with pytest.raises(InputError) as caught:
        imported(path)
    return str(caught.value)


@pytest.mark.parametrize(
    ("parse", "names"),
    [
        (spot_pair, "ADAETH=ADA/ETH ADAEUR=ADA/EUR BTCAEUR=BTC/AEUR BTCTUSD=BTC/TUSD BNBUSD=BNB/USD"),
        (
            spot_pair,
            "DOTUSD=DOT/USD BNBBUSD=BNB/BUSD WBTCBTC=WBTC/BTC USDTTRY=USDT/TRY 1inch-usdt=1INCH/USDT",
        ),
        (binance_future, "BTCBUSD=BTC/BUSD:BUSD BNBUSD_PERP=BNB/USD:BNB ETHBTC=ETH/BTC:BTC"),
        (binance_future, "BTCUSDT_250627=BTC/USDT:USDT-250627 BTCDOMUSDT=BTCDOM/USDT:USDT"),
        (bybit_future, "BTCPERP=BTC/USDC:USDC PERPUSDT=PERP/USDT:USDT BTCUSDH25=BTC/USD:BTC-H25"),
        (bybit_future, "BTC-27DEC24=BTC/USDC:USDC-27DEC24 USDCUSDT=USDC/USDT:USDT"),
    ],
)
def test_symbols_are_split_by_their_quote_asset(parse, names):
    pairs = dict(each.split("=") for each in names.split())
    assert {name: parse(name).symbol for name in pairs} == pairs


def test_a_fee_in_a_third_coin_neither_splits_the_pair_nor_gets_an_invented_rate():
    rows = ("@2,ADAETH,SELL,0.2,10,2,0.01,BNB", "@1,ADAETH,BUY,0.1,10,1,0.01,BNB")
    (trade,), _ = imported(file(OLD_SPOT, *rows, "2024-03-01 00:00:00,BNBETH,SELL,3,1,3,0,ETH"))
    assert (trade.symbol, trade.pnl, trade.currency, trade.fees) == ("ADA/ETH", 1, "ETH", None)
    assert "0.02 BNB" in trade.notes
    assert outcomes(file(OLD_SPOT, "@3,BNBETH,SELL,3,1,3,0,ETH", *rows)) == [("long", "closed", 0.94)]


def test_a_fee_in_the_base_coin_reduces_what_is_held_even_if_the_coin_starts_with_a_digit():
    rows = (
        '@2,1INCHUSDT,SELL,2,900.001INCH,"1,800.00USDT",1.80USDT',
        '@1,1INCHUSDT,BUY,1,"1,000.001INCH","1,000.00USDT",100.001INCH',
    )
    assert outcomes(file(SPOT, *rows)) == [("long", "closed", 798.2)]


def test_identical_rows_are_separate_fills_and_a_second_round_trip_is_a_second_trade():
    buy, sell = "BTCUSDT,BUY,10,1BTC,10USDT,0USDT", "BTCUSDT,SELL,11,2BTC,22USDT,0USDT"
    path = file(SPOT, f"@4,{sell}", f"@3,{buy}", f"@3,{buy}", f"@2,{sell}", f"@1,{buy}", f"@1,{buy}")
    assert outcomes(path, path) == [("long", "closed", 2)] * 2


def test_a_later_file_of_another_header_closes_an_earlier_one_s_position_and_a_lone_sale_is_no_short():
    earlier = file(OLD_SPOT, "@1,BTCUSDT,BUY,10.0,1,10,0,USDT", name="a.csv")
    later = file(SPOT, "@2,BTCUSDT,SELL,12,1BTC,12USDT,0USDT", name="b.csv")
    both = file(SPOT, "@2,BTCUSDT,SELL,12,1BTC,12USDT,0USDT", "@1,BTCUSDT,BUY,10,1.00BTC,10USDT,0USDT")
    assert outcomes(later) == []
    assert outcomes(later, earlier, both) == [("long", "closed", 2)]


def test_zero_in_scientific_notation_is_read_and_empty_rows_are_counted():
    rows = ("@2,BTCUSDT,BUY,10,0E-8BTC,0E-8USDT,0E-8BNB", "@1,BTCUSDT,BUY,10,1BTC,10USDT,0E-8BNB")
    (trade,), reply = imported(file(SPOT, *rows))
    assert (trade.fees, reply.files[0].skipped) == (0, {"rows of no quantity": 1})


def test_the_zone_comes_from_the_heading_the_flag_or_the_name_and_only_the_heading_changes_ids():
    def opened(heading, name="a.csv", **options):
        row = "24-03-15 09:00:00,BTCUSDT,BUY,10,1BTC,10USDT,0USDT"
        (trade,), _ = imported(file(SPOT.replace("Date(UTC)", heading), row, name=name), **options)
        return trade.opened_at.hour, trade.id

    _, id = opened("Date(UTC)")
    assert opened("Date(UTC)", timezone="Asia/Tokyo") == opened("Time") == (9, id)
    assert opened("Time", timezone="Asia/Tokyo") == (0, id)
    assert opened("Time", "History(UTC--6).csv") == (15, id)
    assert opened("Date(UTC+8)")[0] == opened("时间\uff08UTC+8\uff09")[0] == 1
    assert "would add its fills again" in said("History(UTC--6).csv")


def test_a_reversal_is_split_with_its_fee():
    path = file(
        FUTURES,
        "@3,BTCUSDT,BUY,105,2,0,USDT,10",
        "@2,BTCUSDT,SELL,110,3,3,USDT,10",
        "@1,BTCUSDT,BUY,100,1,0,USDT,0",
    )
    assert outcomes(path) == [("long", "reversed", 9), ("short", "closed", 8)]


def test_a_position_from_before_the_file_leaves_no_phantom_short():
    path = file(FUTURES, "@2,BTCUSDT,SELL,110,3,0,USDT,70", "@1,BTCUSDT,BUY,100,1,0,USDT,0")
    assert outcomes(path) == [("long", "closed", 70)]


def test_hedge_mode_is_told_from_the_profits_or_from_its_column():
    rows = (
        "@1,BTCUSDT,BUY,100,1,0,USDT,0",
        "@2,BTCUSDT,SELL,110,1,0,USDT,0",
        "@3,BTCUSDT,SELL,120,1,0,USDT,20",
        "@4,BTCUSDT,BUY,115,1,0,USDT,-5",
    )
    expected = [("long", "closed", 20), ("short", "closed", -5)]
    assert outcomes(file(FUTURES, *rows)) == expected
    assert "hedge mode" in said("history.csv")
    sides = ("LONG", "SHORT", "LONG", "SHORT")
    assert (
        outcomes(file(FUTURES + ",Position Side", *map(",".join, zip(rows, sides, strict=True)))) == expected
    )


def test_coin_futures_settle_in_the_coin_and_trade_ids_order_one_second():
    header = "Time(UTC),Symbol,Side,Price,Quantity,Fee,Realized Profit,Trade Id"
    rows = (
        "@1,ETHUSD_PERP,BUY,2000,20 Cont,0.001 ETH,0,9",
        "@1,ETHUSD_PERP,SELL,2500,20 Cont,0.001 ETH,0.02,10",
    )
    (trade,), _ = imported(file(header, *rows))
    assert (trade.account, trade.currency, trade.side) == ("binancecoinm", "ETH", "long")
    assert (trade.stake, trade.pnl) == (Decimal("0.1"), Decimal("0.018"))


def test_futures_without_fees_are_called_gross():
    path = file("Date(UTC),Symbol,Side,Price,Quantity,Realized Profit", "@1,BTCUSDT,SELL,110,1,10")
    assert "results are gross" in said(path)
    assert imported(path)[0][0].fees is None


@pytest.mark.parametrize("only_reverses", [False, True])
@pytest.mark.parametrize("symbol", ["BTCUSDT", "BTCUSD_PERP"])
def test_what_each_fill_closed_is_recovered_wherever_the_file_begins(symbol, only_reverses):
    market, chance = binance_future(symbol), random.Random(6)
    for _ in range(40):
        held, cost, executions, truth = 0, Decimal(0), [], []
        for number in range(50):
            price = Decimal(chance.randrange(90_000, 110_000)) / 100
            worth = -100 / price if market.contract == "inverse" else price
            target = (
                (-1) ** number * chance.randint(1, 9)
                if only_reverses
                else chance.choice([0, 0, *range(-6, 7)])
            )
            if not (change := target - held):
                continue
            closed = min(abs(change), abs(held)) if change * held < 0 else 0
            pnl = round((worth - cost) * (closed if held > 0 else -closed), 8)
            kept, opened = abs(held) - closed, abs(change) - closed
            held, cost = target, (cost * kept + worth * opened) / (kept + opened or 1)
            terms = {
                "side": "buy" if change > 0 else "sell",
                "quantity": Decimal(abs(change)),
                "price": price,
            }
            executions.append(Execution(place="", account="", market=market, at=None, gross_pnl=pnl, **terms))
            truth.append(closed)
        first = chance.randrange(15)
        reading = settle_closes(executions[first:], may_hedge=True)
        assert reading == (0, truth[first:], False)


def test_bybit_s_partial_closes_are_one_trade_and_an_inverse_contract_settles_in_the_coin():
    rows = (
        "ETHUSD,sell,1000,2000,2500,0.09,Trade,@1",
        "BTCUSDT,buy,1,100,90,9.5,Trade,@2",
        "ETHUSD,sell,1000,2000.00002,1000,-0.51,BustTrade,@3",
        "ETHUSD,sell,1000,2000,2000,-0.01,Trade,@4",
    )
    (first, second, third), warnings = read(file(CLOSED, *rows[::-1]))
    assert (first.side, first.pnl, first.currency, first.stake) == ("long", Decimal("-0.42"), "ETH", 1)
    assert (first.closed_at.hour, first.opened_at, first.notes) == (3, None, "Liquidated.")
    assert (second.side, second.currency, third.pnl) == ("short", "USDT", Decimal("-0.01"))
    assert "counts twice" in warnings


def test_bybit_s_newer_headers_give_the_same_trade_even_with_no_side():
    (old,), _ = read(file(CLOSED, "BTCUSDT,buy,1,100,99.9,-0.1,Trade,@2"))
    middle = "Contracts,Trade Type,Qty,Entry Price,Realized P&L,Filled Price,Filled/Settlement Time(UTC+0)"
    new = "Market,Order Quantity,Entry Price,Exit Price,Opening Fee,Closing Fee,Funding Fee,"
    new += "Trade Type,Realized P&L,Trade time"
    for header, row in (
        (middle, "BTCUSDT,BUY,1,100,-0.1,99.9,02:00 2024-03-15"),
        (new, "BTCUSDT,1.000,100,99.9,0.06,0.06,0.08,Trade,-0.1,02:00 2024-03-15"),
    ):
        (trade,), _ = read(file(header, row))
        assert (trade.id, trade.side, trade.closed_at) == (old.id, "short", old.closed_at)
    assert (old.fees, trade.fees) == (None, Decimal("0.2"))


def test_bybit_s_spot_fee_is_in_the_coin_received():
    header = "Spot Pairs,Direction,Filled Price,Filled Quantity,Fees,Transaction ID,Timestamp (UTC)"
    rows = ("SOLUSDT,SELL,20,9,1,2200000000000000012,@1", "SOLUSDT,BUY,10,10,1,2200000000000000011,@1")
    assert outcomes(file("UID: 1,Company Name: ,Country:\n" + header, *rows)) == [("long", "closed", 79)]
    assert "rounded by a spreadsheet" in refusal(file(header, "SOLUSDT,BUY,10,10,1,2.2E+18,@1"))


@pytest.mark.parametrize("words", [("Open Short", "Close Short"), ("Short", "Long")])
def test_bybit_s_executions_carry_their_funding(words):
    header = "Market,Filled Type,Filled Quantity,Filled Price,Trading Fee,Direction,Transaction Time(UTC+0)"
    rows = (
        f"BTCUSDT,Liquidation,2,110,1,{words[1]},@3",
        "BTCUSDT,Funding,2,105,-0.5,Short,@2",
        f"BTCUSDT,Trade,2,100,1,{words[0]},@1",
    )
    assert outcomes(file(header, *rows)) == [("short", "closed", -21.5)]
    assert ("taken to be flat" in said("history.csv")) == (words[0] == "Short")


def test_hyperliquid_s_own_csv_has_the_fee_in_closed_pnl_which_is_not_taken_twice():
    rows = (
        "3/15/2024 - 01:00:00,ETH,Open Short,100,1,100,0.1,-0.1",
        "3/15/2024 - 02:00:00,ETH,Short > Long,90,3,270,0.3,9.7",
        "3/15/2024 - 03:00:00,ETH,Auto-Deleveraging,95,2,190,0,10",
        "3/15/2024 - 04:00:00,HYPE/USDC,Buy,10,10,100,0.1,-1",
        "3/15/2024 - 05:00:00,HYPE/USDC,Sell,20,9.9,198,2,97",
        "3/15/2024 - 06:00:00,GOLD (xyz),Market Order Liquidation: Close Long,5,1,5,1,-4",
    )
    expected = [
        ("short", "reversed", 9.8),
        ("long", "closed", 9.8),
        ("long", "closed", 96),
        ("long", "closed", -4),
    ]
    assert outcomes(file(SITE, *rows)) == outcomes(file(SITE, *rows[::-1])) == expected
    assert "row 2, dir: does not tell" in refusal(file(SITE, rows[2]))


def test_hyperliquid_s_json_is_ordered_and_split_by_start_position():
    def fill(hour, side, size, price, start, pnl):
        at = int((datetime(2024, 3, 15, tzinfo=UTC) + timedelta(hours=hour)).timestamp() * 1000)
        figures = {"px": price, "sz": size, "startPosition": start, "closedPnl": pnl, "fee": "0"}
        return {
            "coin": "BTC",
            "side": side,
            "time": at,
            "dir": "Net Child Vaults",
            "feeToken": "USDC",
        } | figures

    fills = [
        fill(3, "B", "1", "9", "-1", "1"),
        fill(2, "A", "1", "10", "2", "2"),
        fill(2, "A", "2", "10", "1", "2"),
        fill(1, "A", "1", "8", "3", "0"),
    ]
    path = write(json.dumps(fills), "fills.json")
    assert sorted(outcomes(path)) == [("long", "closed", 4), ("short", "closed", 1)]
    assert said(path).count("jumps") == 0
    assert "fill 2, px: 'x' is not a number" in refusal(write(json.dumps([fills[0], fills[1] | {"px": "x"}])))


def test_wallets_stay_apart_rounded_ids_merge_nothing_and_missing_fills_are_reported():
    path = file(
        DAMAGED,
        "0xA,BTC,10,1,BUY,02-03-2024 5:30,0,Open Long,0,0,1.2E+14",
        "0xA,BTC,10,1,BUY,02-03-2024 5:30,1,Open Long,0,0,1.2E+14",
        "0xA,BTC,12,3,SELL,02-03-2024 6:30,3,Close Long,6,1,1.2E+14",
        "0xB,BTC,10,1,SELL,02-03-2024 5:31,0,Open Short,0,0,1.2E+14",
        "0xB,@107,10,0.01,SELL,02-03-2024 5:32,0.01,Spot Dust Conversion,0,0,0",
    )
    trades, reply = imported(path)
    assert {(each.account, each.opened_at) for each in trades} == {
        ("hyperliquid-0xa", datetime(2024, 3, 2, tzinfo=UTC)),
        ("hyperliquid-0xb", datetime(2024, 3, 2, 0, 1, tzinfo=UTC)),
    }
    assert "BTC jumps 1 time, first at row 4" in reply.warnings[0]
    assert outcomes(path, account="all") == [("long", "closed", 5), ("short", "open", None)]


@pytest.mark.parametrize(
    ("header", "kind", "right"),
    [
        ("User_ID,UTC_Time,Account,Operation,Coin,Change", "Binance's Transaction History", "Trade History"),
        ("Date(UTC),Pair,Side,Order Price,Order Amount,Executed,Status", "Order History", "Trade History"),
        ("Time(UTC),Symbol,Side,Price,Amount,Executed Amount,Status", "Order History", "Trade History"),
        ("Currency,Contract,Cash Flow,Change,Wallet Balance", "Bybit's Transaction Log", "Closed P&L"),
        ("time,coin,sz,side,payment,rate", "Funding History", "Trade History"),
    ],
)
def test_a_wrong_export_is_named_with_the_right_one(header, kind, right):
    what, _, advice = refusal(file(header, "1" + ",1" * header.count(","))).partition("; export")
    assert kind in what
    assert right in advice


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        (OLD_SPOT, "@1,ABCXYZ,BUY,1,1,1,0,BNB", "row 2, Market: 'ABCXYZ' ends in no known quote"),
        (OLD_SPOT, "@1,BTCUSDT,BUY,10,20,2,0,BNB", "row 2, Total: '2' is not the price times"),
        (SPOT, "@1,BTCUSDT,HOLD,1,1BTC,1USDT,0BNB", "row 2, Side:"),
        (SPOT, "@1,BTCUSDT,BUY,1,1ETH,1USDT,0BNB", "row 2, Executed:"),
        (SPOT, "@1,BTCUSDT,BUY,1,1BTC,1USDT,2BTC", "row 2, quantity:"),
        (FUTURES, "@1,BTCUSDT,BUY,0,1,0,USDT,0", "row 2, Price:"),
        (FUTURES, "@1,BTCUSDT,BUY,1,1,0,USDT,", "row 2, Realized Profit: is missing"),
        (FUTURES, "@1,BTCUSD_PERP,BUY,1,0.5,0,BTC,0", "whole number of contracts"),
        (FUTURES, "@1,EURUSD,BUY,1,1000,0,USD,0", "is not a Binance contract"),
        (OLD_SPOT, "@1,BTCUSDT,BUY,1,1,1,1,B?B", "row 2, Fee Coin:"),
        (CLOSED, "BTCUSDT,sel,1,1,1,1,Trade,@1", "row 2, Closing Direction:"),
        (CLOSED, "BTC-27DEC24-90000-C,buy,1,1,1,1,Trade,@1", "options are not read"),
    ],
)
def test_a_bad_cell_is_refused_by_row_and_column(header, row, message):
    assert message in refusal(file(header, row))


def test_a_workbook_and_a_decimal_comma_give_the_same_fills():
    rows = [["2024-03-15 02:00:00", "BTCUSDT", "SELL", 110.5, 1, 0.25, "USDT", 10.5]]
    commas = write(FUTURES.replace(",", ";") + "\n15.03.2024 02:00:00;BTCUSDT;SELL;110,5;1;0,25;USDT;10,5\n")
    assert outcomes(write_xlsx([FUTURES.split(","), *rows]), commas) == [("long", "closed", 10.25)]


def test_a_binance_file_whose_seconds_a_spreadsheet_dropped_is_refused_rather_than_counted_again():
    header = "Date(UTC),Market,Type,Price,Amount,Total,Fee,Fee Coin\n"
    row = ",BTCUSDT,BUY,100,1,100,0.1,USDT\n"
    assert len(imported(write(f"{header}2026-01-05 10:00:07{row}"))[0]) == 1
    with pytest.raises(InputError, match="has lost its seconds"):
        imported(write(f"{header}2026-01-05 10:00{row}"))
