from datetime import timedelta
from pathlib import Path

import pytest

from tests.adapters.importers.files import write
from tradelore.adapters.importers.candles import read_candles
from tradelore.core.domain.errors import InputError

HEADER = "time,open,high,low,close,volume\n"
BARS = [f"2026-01-05T{hour:02}:00:00Z,10,12,9,11,100\n" for hour in (0, 4, 8)]


def test_a_folder_gives_a_series_a_file_with_bars_in_order_and_once():
    write(HEADER + "".join([*reversed(BARS), BARS[0]]), "BTC-USD-4h.csv")
    write(HEADER + BARS[0], "SPY-1d.csv")
    bitcoin, index = read_candles(Path())
    assert (bitcoin.symbol, bitcoin.timeframe, index.symbol) == ("BTC-USD", timedelta(hours=4), "SPY")
    assert [candle.time.hour for candle in bitcoin.candles] == [0, 4, 8]


@pytest.mark.parametrize(
    ("name", "bars", "message"),
    [
        ("prices.csv", BARS, "SYMBOL-TIMEFRAME"),
        ("X-1d.csv", BARS, "does not fit 1d"),
        ("X-4h.csv", [], "no candles"),
        ("X-4h.csv", [BARS[0].replace(",11,", ",13,")], "row 2, close"),
        ("X-4h.csv", [BARS[0].replace(",10,", ",nan,")], "row 2, open"),
        ("X-4h.csv", [BARS[0], BARS[0].replace(",11,", ",10,")], "row 3, time"),
    ],
)
def test_bad_candles_are_refused_with_the_cause(name, bars, message):
    with pytest.raises(InputError, match=message):
        read_candles(write(HEADER + "".join(bars), name))
