import json
from contextlib import suppress

import pytest

from tests.adapters.importers.files import keys, read
from tradelore.adapters.importers.candles import read_candles
from tradelore.core.domain.errors import InputError

SUPPORTED = ("freqtrade", "mt5-history")


def samples(shared):
    manifest = json.loads((shared / "samples" / "manifest.json").read_text(encoding="utf-8"))
    return [(shared / "samples" / case["path"], case["format"], case["expect"]) for case in manifest]


def assert_as_expected(path, expect):
    trades, warnings = read(path)
    finished = [trade for trade in trades if trade.is_finished]
    assert len(keys(trades)) == len(trades), path.name
    assert len(finished) == expect.get("closed_trades", len(finished)), path.name
    assert "add up to" not in warnings, path.name
    for currency, amount in expect["net_pnl"].items():
        total = sum(trade.pnl for trade in finished if currency in ("any", trade.currency))
        assert float(total) == pytest.approx(amount, abs=1e-8), path.name


def test_supported_samples_match_their_own_totals(shared):
    for path, format, expect in samples(shared):
        if format.startswith(SUPPORTED):
            assert_as_expected(path, expect)


def test_other_samples_are_right_or_refused(shared):
    for path, format, expect in samples(shared):
        if not format.startswith(SUPPORTED):
            with suppress(InputError):
                assert_as_expected(path, expect)


def test_real_ledgers_and_candles_are_read(shared):
    trades, warnings = read(shared / "market" / "ledgers" / "stocks.csv")
    assert trades
    assert not warnings
    assert read_candles(shared / "market" / "candles" / "SPY-1d.csv.gz")[0].candles
