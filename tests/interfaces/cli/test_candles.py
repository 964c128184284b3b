from tests.support import hours


def test_candles_lists_series_gaps_and_bars(run, tmp_path):
    assert "No candles are stored" in run("candles")[1]
    rows = "".join(f"{hours(hour)},0.00001,0.000025,0.00001,0.00002\n" for hour in (0, 1, 2, 5))
    (tmp_path / "PEPEUSDT-1h.csv").write_text("time,open,high,low,close\n" + rows)
    assert run("import", "--candles", "PEPEUSDT-1h.csv")[0] == 0
    assert f"PEPEUSDT 1h {hours(0):%F %R} {hours(5):%F %R} 4 1 " in run("candles")[1]
    assert f"{hours(3):%a %F %R} {hours(5):%a %F %R} 2 1 of 1 gap." in run("candles", "--gaps")[1]
    shown = run("candles", "pepe/usdt", "--limit", 2)[1]
    assert "0.000010 0.000025 0.000010 0.000020 - - - 2 bars of PEPEUSDT 1h." in shown
    assert len(run("candles", "PEPEUSDT", "--until", shown.split()[-1], "--json")[1]["candles"]) == 2
    assert "No candles of PEPEUSDT match" in run("candles", "PEPEUSDT", "--timeframe", "4h")[1]
    assert run("candles", "--timeframe", "1h")[0] == 2
