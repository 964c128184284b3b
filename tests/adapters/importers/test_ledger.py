import gzip
import json
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from tests.adapters.importers.files import keys, read, refusal, trades_in, write, write_csv, write_xlsx

HEADER = "symbol,side,closed_at,pnl\n"
LOSS = "BTC/USDT,long,2026-01-15T14:00:00Z,-1042.5\n"
WIN = "ETH/USDT,short,2026-01-16T14:00:00Z,7\n"
ROW = {"symbol": "BTC/USDT", "side": "long", "closed_at": "2026-01-15T14:00:00Z", "pnl": "-1042.5"}


def ledger(**cells):
    row = ROW | cells
    return write_csv([list(row), list(row.values())], "trades.csv")


def test_optional_columns_are_read_and_others_become_notes():
    path = ledger(id="t1", account="swing", stake="950", leverage="3", provenance="paper", mood="tired")
    [trade] = trades_in(path)
    assert (trade.id, trade.account, trade.stake, trade.leverage) == ("t1", "swing", 950, 3)
    assert (trade.provenance, json.loads(trade.notes)) == ("paper", {"mood": "tired"})
    assert trades_in(path, account="other")[0].account == "other"


def test_identical_rows_are_two_trades_and_an_overlapping_export_repeats_their_ids():
    earlier = keys(trades_in(write(HEADER + LOSS + LOSS)))
    later = keys(trades_in(write(HEADER + WIN + LOSS + LOSS)))
    assert (len(earlier), len(later)) == (2, 3)
    assert earlier < later


def test_derived_ids_never_change():
    assert trades_in(write(HEADER + LOSS))[0].id == "20260115-5ffc4e2d143131a2-1"


def test_giving_the_zone_afterwards_moves_a_trade_without_changing_its_id():
    path = ledger(closed_at="2026-01-15 14:00")
    [assumed], warnings = read(path)
    [stated] = trades_in(path, timezone=ZoneInfo("Asia/Tokyo"))
    assert "--timezone" in warnings
    assert (stated.id, stated.closed_at) == (assumed.id, datetime(2026, 1, 15, 5, tzinfo=UTC))


@pytest.mark.parametrize(
    "content",
    [
        "My trades\r\n\r\nSymbol;Side;Closed At;PnL\r\nBTC/USDT;BUY;15.01.2026 14:00;-1.042,50\r\n",
        'pnl,closed_at,side,symbol\n"(1,042.50)",1/15/2026 2:00 PM,Long,BTC/USDT\n-1042.5,,,Total\n',
        (HEADER + LOSS).replace(",", "\t").encode("utf-16"),
        gzip.compress((HEADER + LOSS).encode(), mtime=0),
    ],
    ids=["german", "american", "utf-16", "gzip"],
)
def test_other_spellings_give_the_same_trade(content):
    assert trades_in(write(content, "other.txt")) == trades_in(write(HEADER + LOSS))


def test_a_workbook_gives_the_same_trade():
    closed_at = datetime(2026, 1, 15, 14, tzinfo=UTC).replace(tzinfo=None)
    path = write_xlsx([list(ROW), ["BTC/USDT", "long", closed_at, -1042.5]])
    assert trades_in(path) == trades_in(write(HEADER + LOSS))


def test_a_no_break_space_does_not_split_a_signal():
    assert trades_in(ledger(signal="mean\xa0reversion"))[0].signal == "mean reversion"


def test_an_ambiguous_date_needs_its_order():
    path = ledger(closed_at="01/02/2026 10:00")
    assert "--date-order" in refusal(path)
    assert trades_in(path, date_order="dmy")[0].closed_at.month == 2


def test_an_ambiguous_number_is_settled_by_another_or_refused():
    assert "thousands separator" in refusal(ledger(pnl="1,234"))
    assert trades_in(ledger(pnl="1,234", fees="0,5"))[0].pnl == Decimal("1.234")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("pnl", "NaN"),
        ("pnl", "-inf"),
        ("pnl", "1e30"),
        ("stake", "-5"),
        ("symbol", ""),
        ("side", "up"),
        ("closed_at", "2026-02-30"),
        ("confidence", "85"),
        ("provenance", "broker"),
    ],
)
def test_a_bad_value_is_refused_with_its_place(field, value):
    assert refusal(ledger(**{field: value})).startswith(f"trades.csv, row 2, {field}: ")


def test_a_close_before_its_open_is_refused():
    assert refusal(ledger(opened_at="2026-01-16T00:00:00Z")).startswith("trades.csv, row 2, closed_at: ")


def test_a_cut_off_or_shifted_row_is_refused():
    assert "cut off" in refusal(write(HEADER + LOSS + WIN[:20]))
    assert "put quotes" in refusal(write(HEADER + LOSS.replace(".5", ",5")))


def test_too_many_rows_are_refused_before_any_is_parsed(monkeypatch):
    monkeypatch.setattr("tradelore.adapters.importers.ledger.MAX_IMPORT_TRADES", 2)
    assert len(trades_in(write(HEADER + LOSS + "\n\n" + WIN))) == 2
    assert "the limit" in refusal(write(HEADER + "a,b,c,d\n" * 3))
