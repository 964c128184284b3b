import gzip
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from tests.interfaces.mcp.agents import over_http
from tests.servers import Server
from tests.support import hours
from tradelore.adapters.tools.topics import validating

EDGE = np.random.default_rng(0).normal(0.25, 1, 300)
SERIES = "".join(f"{each:.4f}\n" for each in EDGE)


def test_both_of_the_peers_formats_give_its_keys(agent, tmp_path):
    (tmp_path / "returns.csv").write_text(SERIES)
    rows = (
        f"{hours(24 * n)},{hours(24 * n + 1)},Buy,100,{100 + x:.2f},1,{x:.2f}\n" for n, x in enumerate(EDGE)
    )
    header = "Entry Time,Exit Time,Direction,Entry Price,Exit Price,Quantity,P&L\n"
    (tmp_path / "trades.csv").write_text(header + "".join(rows))
    for given in ({"file_path": "returns.csv", "format": "returns"}, {"file_path": "trades.csv"}):
        reply = agent.validate_strategy(**given, strategy_name="mine")
        assert reply["tests"].keys() >= {"dsr", "walk_forward", "regime", "cpcv"}
        assert reply["verdict"] == "PASS"
        assert agent.validate_strategy(**given, num_strategies=10**6)["verdict"] == "FAIL"


def test_a_file_that_is_large_or_may_unpack_large_is_refused(agent, tmp_path, monkeypatch):
    monkeypatch.setattr(validating, "_MAX_MEGABYTES", 1)
    (tmp_path / "large.csv").write_text(SERIES * 600)
    (tmp_path / "small.csv.gz").write_bytes(gzip.compress(SERIES.encode()))
    with ZipFile(tmp_path / "packed.zip", "w", ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "large.csv", "large.csv")
    for name in ("large.csv", "small.csv.gz", "packed.zip"):
        assert "too much for a tool" in agent.refused("validate_strategy", file_path=name)
    for trials in (0, 10**12 + 1):
        assert "num_strategies" in agent.refused("validate_strategy", file_path="x", num_strategies=trials)


def test_a_server_with_no_research_folder_reads_nothing(served, tmp_path):
    (tmp_path / "returns.csv").write_text(SERIES)
    with over_http(served, served.token()) as agent:
        error = agent.refused("validate_strategy", file_path=str(tmp_path / "returns.csv"))
    assert "TRADELORE_RESEARCH_FOLDER" in error


def test_a_server_reads_only_its_research_folder_and_tells_nothing_of_other_files(tmp_path):
    folder, outside = tmp_path / "research", tmp_path / "research-not.csv"
    folder.mkdir()
    (folder / "returns.csv").write_text(SERIES)
    outside.write_text(SERIES)
    (folder / "link.csv").symlink_to(outside)
    (folder / "up").symlink_to(tmp_path)
    (folder / "loop").symlink_to(folder / "loop")
    with (
        Server(tmp_path / "book.db", research_folder=folder) as server,
        over_http(server, server.token()) as agent,
    ):
        for path in ("returns.csv", str(folder / "returns.csv")):
            assert agent.validate_strategy(file_path=path, format="returns")["verdict"] == "PASS"
        paths = (str(outside), f"../{outside.name}", "link.csv", f"up/{outside.name}", "../none", "loop", ".")
        (error,) = {agent.refused("validate_strategy", file_path=path) for path in paths}
    assert "not a file in the server's research folder" in error
