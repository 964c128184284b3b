import sys
from decimal import Decimal

import pytest

from tests.adapters.importers.files import imported, read, refusal, write

PLUGINS = """
import json, sys

def lines(path):
    if not path.read_bytes().startswith(b"%PDF acme"):
        return None
    return map(json.loads, path.read_text().splitlines()[1:])

def greedy(path):
    yield {"id": "1"}

def leaves(path):
    sys.exit("bye")
"""
TRADE = '{"id": "t1", "symbol": "SPY", "side": "buy", "closed_at": "2026-01-05 10:00", "pnl": "-4.5"}'
FILL = '{"id": "%s", "symbol": "ES", "side": "%s", "quantity": 2, "price": %d, "at": "2026-01-06T10:00Z"}'
JOURNAL = "Pair,Side,Closed,Profit\nA,buy,2026-01-05,-7\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays out a distribution as an installer does."""

    def installed(**entries):
        site = tmp_path / "site"
        record = site / "acme_formats-1.0.dist-info"
        record.mkdir(parents=True)
        (site / "acme_formats.py").write_text(PLUGINS)
        (record / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-formats\nVersion: 1.0\n")
        lines = (f"{name} = {target}" for name, target in entries.items())
        (record / "entry_points.txt").write_text("\n".join(("[tradelore.importers]", *lines)))
        monkeypatch.syspath_prepend(site)

    yield installed
    sys.modules.pop("acme_formats", None)


def statement(*records):
    return write("\n".join(("%PDF acme", *records)), "statement.pdf")


def test_a_plugin_gives_trades_and_fills_and_the_flags_apply(install):
    install(acme="acme_formats:lines")
    path = statement(FILL % ("1", "buy", 100), TRADE, FILL % ("2", "sell", 103))
    trades, reply = imported(path, path, account="mine", currency="EUR", timezone="Europe/Athens")
    assert [(each.pnl, each.closed_at.hour) for each in trades] == [(Decimal("-4.5"), 8), (6, 10)]
    assert {(each.account, each.currency, each.provenance) for each in trades} == {
        ("mine", "EUR", "imported")
    }
    assert (reply.files[0].format, reply.added, reply.fills) == ("acme (plug-in)", 0, 0)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (TRADE.replace("-4.5", "NaN"), "record 2 from the plug-in acme, pnl"),
        (TRADE.replace('"pnl"', '"pnl": 1, "pln"'), "pln: unknown key"),
        (TRADE.replace('"t1"', "null"), "id: is missing"),
        (TRADE.replace('"pnl"', '"provenance": "broker", "pnl"'), "provenance"),
        ("{", "The plug-in acme failed (JSONDecodeError"),
    ],
)
def test_what_a_plugin_gives_is_checked(install, record, cause):
    install(acme="acme_formats:lines")
    assert cause in refusal(statement(TRADE, record))


def test_a_broken_plugin_is_named_and_other_formats_are_still_read(install):
    install(absent="no_such_module:read", exits="acme_formats:leaves", works="acme_formats:lines")
    for path in (statement(TRADE), write(JOURNAL)):
        trades, said = read(path)
        assert len(trades) == 1
        assert "plug-in absent failed (ModuleNotFoundError" in said
        assert "plug-in exits failed (SystemExit" in said
    assert "plug-in absent failed" in refusal(write("Dear diary\n"))


def test_a_plugin_that_claims_every_file_takes_neither_ours_nor_a_journal(install):
    install(greedy="acme_formats:greedy")
    assert len(read(write("symbol,side,closed_at,pnl\nSPY,long,2026-01-05,1\n"))[0]) == 1
    trades, said = read(write(JOURNAL))
    assert len(trades) == 1
    assert "plug-in greedy" in said
