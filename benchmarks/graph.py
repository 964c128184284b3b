"""The five worst trades of a setup: from the book, by plain Cypher and by `graph recall`."""

import argparse
import random
import sys
import time
from contextlib import closing
from decimal import Decimal
from functools import partial
from itertools import cycle, product
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import BUCKETS, SIGNALS, SYMBOLS, Result, medians, report

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.falkordb_server import falkordb_server
from tests.support import hours, load, opened, trade
from tradelore import Book
from tradelore.adapters.mirrors.graph.mirror import GraphMirror, graph_mirror
from tradelore.adapters.mirrors.graph.recall import Question, worst
from tradelore.adapters.settings import Values
from tradelore.core.domain.symbols import canonical_symbol
from tradelore.service.mirrors.following import catch_up
from tradelore.service.service import Service

PAIRS = [canonical_symbol(each) for each in (*SYMBOLS, "TRX/USDT", "UNI/USDT")]
SETUPS = [
    {"signal": signal, "symbol": symbol, "volatility": bucket}
    for signal, symbol, bucket in product(SIGNALS[:5], PAIRS, BUCKETS)
]
PLAIN = """
MATCH (s:Signal {type: $signal})-[:ON]->(:Pair {symbol: $symbol}),
      (s)-[:IN]->(:Regime {vol_bucket: $volatility}),
      (d:Decision)-[:TRIGGERED_BY]->(s), (d)-[:RESULTED_IN]->(t:Trade {status: 'closed'})
RETURN t.id, t.pnl, d.rationale, d.confidence ORDER BY t.pnl LIMIT 5
"""


def fill(service: Service, decisions: int) -> None:
    """No two results are equal, since the plain query has no order for ties."""
    rng = random.Random(decisions)
    trades = [
        trade(
            number,
            Decimal(result) / decisions,
            **rng.choice(SETUPS),
            opened_at=hours(number / 20),
            closed_at=hours(number / 20 + 1),
            confidence=round(rng.random(), 2),
            rationale=f"Reason {number} for the entry.",
        )
        for number, result in enumerate(rng.sample(range(-decisions, decisions), decisions))
    ]
    load(service, trades)


def run(service: Service, mirror: GraphMirror, decisions: int) -> list[Result]:
    fill(service, decisions)
    started = time.perf_counter()
    catch_up(service, mirror)
    syncing = time.perf_counter() - started
    recall = partial(Book(service).recall, same_regime=True, order="worst", limit=5)
    ways = (
        lambda setup: [each.trade.id for each in recall(**setup).episodes],
        lambda setup: [row[0] for row in mirror.server.read(PLAIN, setup)],
        lambda setup: [each.id for each in worst(service, mirror, Question.parse(setup | {"limit": 5}))],
    )
    for setup in SETUPS:
        answers = [way(setup) for way in ways]
        if not answers[0] or answers.count(answers[0]) != len(ways):
            raise SystemExit(f"The answers for {setup} differ: {answers}")
    asked = cycle(random.Random(1).sample(SETUPS, len(SETUPS)))
    book, plain, ours = medians(10, *(lambda way=way: way(next(asked)) for way in ways))
    return [
        *(
            Result(
                f"{name} at {decisions:,} decisions, in percent of the plain Cypher query",
                100 * seconds / plain,
                target,
                f"{seconds * 1e3:.2f} ms / {plain * 1e3:.1f} ms: {plain / seconds:.0f} times faster",
            )
            for name, seconds, target in (("The book's recall", book, 2), ("`graph recall`", ours, 10))
        ),
        Result("Building the graph, in decisions a second", decisions / syncing, None, f"{syncing:.0f} s"),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=100_000)
    decisions = parser.parse_args().decisions
    with (
        TemporaryDirectory(prefix="tradelore-") as scratch,
        falkordb_server() as server,
        closing(opened(f"{scratch}/book.db")) as service,
        closing(graph_mirror(Values(graph_url=server.url))) as mirror,
    ):
        report(run(service, mirror, decisions))
