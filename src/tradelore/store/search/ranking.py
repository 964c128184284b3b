"""Asking the index: which passages match best, and which records hold them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from tradelore.store.contract import Session, marks
from tradelore.store.search.contract import Clause, Database, Ranking, Vector
from tradelore.store.search.entries import Entry, Use

LEAST_COSINE = 0.15
"""Something is always nearest. Below this, it is seldom related."""

_FUSION_OFFSET = 60


class Filters(NamedTuple):
    as_of: int
    kinds: Sequence[str]
    symbol_keys: Sequence[str]
    side: str | None
    signal_key: str | None
    account: str | None

    def clause(self) -> Clause:
        """On `entries`. A plan for the whole book has no account, and concerns each."""
        conditions = ["known_at <= ?"]
        values: list[Any] = [self.as_of]
        for column, among in (
            ("kind", self.kinds),
            ("symbol_key", self.symbol_keys),
            ("side", [self.side] if self.side else []),
            ("signal_key", [self.signal_key] if self.signal_key else []),
        ):
            if among:
                conditions.append(f"{column} IN ({marks(len(among))})")
                values += among
        if self.account:
            conditions.append("(account = ? OR account IS NULL)")
            values.append(self.account)
        return Clause(" AND ".join(conditions), values)


class Query(NamedTuple):
    terms: Sequence[str]
    vector: Vector | None
    filters: Filters


class Candidates(NamedTuple):
    scores: dict[Use, float]
    """Best first, one for each record."""
    are_all: bool


def candidates(database: Database, index: Session, query: Query, embedded: int, most: int) -> Candidates:
    """`embedded` is the last passage that has a vector from the query's model."""
    sql, values = query.filters.clause()
    # PostgreSQL would plan EXISTS as a join, and badly while a new index has no statistics.
    wanted = Clause(f"(SELECT 1 FROM entries WHERE passage = id AND {sql} LIMIT 1) IS NOT NULL", values)
    rankings = []
    if query.terms:
        matches = database.matching(index, query.terms, wanted, most)
        rankings.append([(id, score / matches[0][1]) for id, score in matches])
    if query.vector is not None:
        nearest = database.nearest(index, query.vector, embedded, wanted, most) if embedded else []
        rankings.append([(id, score) for id, score in nearest if score >= LEAST_COSINE])
    ranking = rankings[0] if len(rankings) == 1 else _fused(rankings)
    scores = dict(islice(_uses(index, ranking, query.filters), most))
    return Candidates(scores, are_all=max(map(len, (scores, *rankings))) < most)


def _fused(rankings: list[Ranking]) -> Ranking:
    """Reciprocal rank fusion, scaled so that first place in each gives 1. Equal scores share a place."""
    fused: dict[int, float] = defaultdict(float)
    for ranking in rankings:
        places: dict[float, int] = {}
        for place, (id, score) in enumerate(ranking):
            fused[id] += _FUSION_OFFSET / (_FUSION_OFFSET + places.setdefault(score, place)) / len(rankings)
    return sorted(fused.items(), key=lambda each: (-each[1], -each[0]))


def _uses(index: Session, ranking: Ranking, filters: Filters) -> Iterator[tuple[Use, float]]:
    """The newest first, of records that say the same. A bot repeats a refused intent, which counts once."""
    sql, values = filters.clause()
    sql = f"SELECT {', '.join(Entry._fields)} FROM entries WHERE passage = ? AND {sql} ORDER BY known_at DESC"
    seen: set[object] = set()
    for id, score in ranking:
        for (passage,) in index.all("SELECT body FROM passages WHERE id = ?", (id,)):
            for entry in map(Entry._make, index.stream(sql, (id, *values))):
                record = (entry.kind, entry.account, entry.record, entry.kind == "exit" and entry.source)
                refusal = (id, entry.account, entry.symbol_key, entry.side, entry.signal_key)
                names = (record, refusal) if entry.is_blocked else (record,)
                if seen.isdisjoint(names):
                    yield Use(entry, passage), score
                seen.update(names)
