import numpy as np
import pytest

from tests.support import hours


@pytest.fixture
def history(tmp_path):
    results = np.random.default_rng(0).normal(size=150).round(2).tolist()
    rows = [
        f"{signal}{day},BTC/USDT,long,{signal},{hours(24 * day)},{result + edge:.2f},USDT\n"
        for day, result in enumerate(results)
        for signal, edge in (("good", 0.6), ("bad", -0.6))
    ]
    (tmp_path / "trades.csv").write_text("id,symbol,side,signal,closed_at,pnl,currency\n" + "".join(rows))
    return tmp_path / "trades.csv"


def test_a_file_and_the_book_give_the_same_verdicts_and_each_exits_zero(run, history):
    code, of_file, _ = run("research", "validate", history, "--signal", "good", "--json")
    assert (code, of_file["verdict"]) == (0, "PASS")
    assert run("stats", "--json")[1]["closed_trades"] == 0
    run("import", history)
    assert run("research", "validate", "--signal", "good", "--json")[1]["tests"] == of_file["tests"]
    code, text, _ = run("research", "validate", "--signal", "bad")
    assert code == 0
    assert "Deflated Sharpe: FAIL." in text
    for flags in (("--trials", 0), ("--account", "none"), ("--values", "equity"), ("--side", "up")):
        assert run("research", "validate", *flags)[0] == 2
