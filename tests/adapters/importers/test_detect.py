import subprocess
import sys

import pytest

from tests.adapters.importers.files import (
    BOT_TRADE,
    REPORT,
    backtest,
    order,
    refusal,
    table,
    write,
    write_csv,
    write_database,
    write_zip,
)
from tradelore.adapters.importers import detect

LEDGER = "symbol,side,closed_at,pnl\nSPY,long,2026-01-05T14:00:00Z,-4.5\nSPY,short,2026-01-06T14:00:00Z,2\n"
FILES = {
    "native ledger": lambda: write(LEDGER),
    "freqtrade database": lambda: write_database([BOT_TRADE], [order("buy", 2, 100)]),
    "freqtrade backtest": lambda: write(backtest()),
    "MetaTrader 5 history report": lambda: write_csv(table(REPORT)),
}


@pytest.mark.parametrize("name", FILES)
def test_the_format_is_told_by_content_and_progress_ends_at_one(name):
    fractions = []
    history = detect.read_history(FILES[name]().rename("misnamed.xlsx"), progress=fractions.append)
    assert [*history.trades, *history.fills]
    assert (history.format, fractions[-1]) == (name, 1)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("time,open,high,low,close,volume\n", "--candles"),
        ("Who,What,Where\n", "no known header"),
        ("<feed></feed>", "XML"),
        ('{"Trend": {"run_id": "x"}}', ".meta.json"),
        ('{"stake_currency": "USDT"}', "freqtrade configuration"),
        ("Dear diary\n", "no table of trades"),
    ],
)
def test_a_wrong_file_is_named_along_with_what_is_supported(content, kind):
    message = refusal(write(content))
    assert kind in message
    assert "MetaTrader, Binance" in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "is empty"), (backtest()[:-20], "cut off"), ("[" * 200_000, "nested"), ("x" * 2**21, "over 1 MB")],
    ids=["empty", "cut off", "nested", "one line"],
)
def test_an_unusable_file_is_refused_with_the_cause(content, cause):
    assert cause in refusal(write(content))


def test_a_missing_file_or_a_folder_is_refused():
    assert "no such file" in refusal("absent.csv")
    assert "folder" in refusal(".")


def test_a_zip_that_unpacks_past_the_limit_is_refused():
    assert "200 times" in refusal(write_zip({"result.json": " " * 20_000_000}))


def test_more_trades_than_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(detect, "MAX_IMPORT_TRADES", 1)
    assert "limit" in refusal(write(LEDGER))


def test_a_csv_loads_no_heavy_library():
    script = (
        "import sys, pathlib; from tradelore.adapters.importers.detect import read_history;"
        "list(read_history(pathlib.Path(sys.argv[1])).trades);"
        "sys.exit(bool({'openpyxl', 'lxml', 'charset_normalizer'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", script, write(LEDGER)], check=True)
