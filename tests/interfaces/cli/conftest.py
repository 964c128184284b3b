import json
import sys

import pytest

from tests.support import hours
from tradelore.interfaces.cli.app import main

HEADER = "id,symbol,side,signal,opened_at,closed_at,pnl,pnl_r,currency,rationale\n"


@pytest.fixture
def run(monkeypatch, capsys, location):
    """The command's own entry point, in this process. Gives the exit code and both outputs."""
    monkeypatch.setenv("TRADELORE_DB", location)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tradelore", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        return exit.value.code, json.loads(out) if "--json" in arguments else " ".join(out.split()), err

    return run


@pytest.fixture
def ledger(tmp_path):
    rows = (
        f"t{n},BTC/USDT,long,breakout,{hours(2 * n)},{hours(2 * n + 1)},-42.10,-1,USDT,idea {n}\n"
        for n in range(10)
    )
    path = tmp_path / "trades.csv"
    path.write_text(HEADER + "".join(rows))
    return path
