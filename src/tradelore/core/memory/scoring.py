"""Ranking episodes. A score is the product of five factors, and docs/memory.md gives each.

Similarity spans a wider range than the other four together, so that a match is not lost among newer trades.
The ranking is biased on purpose, so nothing is ever estimated from it.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from tradelore.core.domain.values import DAY, UNKNOWN, Trend, Volatility
from tradelore.core.memory.episodes import IN_R, Episodes, Floats, Integers, Mask, SmallCodes
from tradelore.core.operations.memory import BaseRate, Order

UNKNOWN_MATCH = 0.4
MISMATCH = 0.2
LOSER_SHARE = 0.2

_RECENCY_SCALE = 30 * DAY
_LARGEST_STRAIN = 0.3


class Cue(NamedTuple):
    """The situation that episodes are compared with."""

    now: int
    volatility: Volatility = UNKNOWN
    trend: Trend = UNKNOWN
    atr: float | None = None
    word_shares: Floats | None = None
    risk_appetite: float = 1.0


class Scores(NamedTuple):
    """A factor that is the same for every episode is a number."""

    outcome: Floats
    similarity: Floats | float
    recency: Floats
    confidence: Floats
    affect: Floats | float

    def product(self) -> Floats:
        return self.outcome * self.similarity * self.recency * self.confidence * self.affect


def score(episodes: Episodes, candidates: Mask, cue: Cue) -> Scores:
    size = _sizes(episodes, candidates)
    age = (cue.now - episodes.known_at) / _RECENCY_SCALE
    strain = _LARGEST_STRAIN * (1 - cue.risk_appetite)
    return Scores(
        outcome=1 - 0.5 / (1 + size),
        similarity=_similarity(episodes, cue),
        recency=0.5 + 0.5 / np.sqrt(1 + age),
        confidence=0.75 + 0.25 * np.where(np.isnan(episodes.confidence), 0.5, episodes.confidence),
        affect=1 + strain * (episodes.pnl < 0) if strain else 1.0,
    )


def ranked(episodes: Episodes, candidates: Mask, scores: Floats, order: Order, limit: int) -> list[int]:
    """The rows to show. By relevance, the best losers keep a fifth of the places, though never the first."""
    if order == "worst":
        return _best(-episodes.pnl, candidates, limit)
    losers = candidates & (episodes.pnl < 0)
    if order == "losses_first":
        first = _best(scores, losers, limit)
        return first + _best(scores, candidates ^ losers, limit - len(first))
    best = _best(scores, candidates, limit)
    kept = min(ceil(limit * LOSER_SHARE), limit - 1)
    if np.count_nonzero(losers[best]) >= kept:
        return best
    worst = _best(scores, losers, kept)
    shown = [row for row in best if not losers[row]][: limit - len(worst)] + worst
    return sorted(shown, key=lambda row: (scores[row], row), reverse=True)


def base_rate(episodes: Episodes, mask: Mask) -> BaseRate:
    closed, wins = np.count_nonzero(mask), np.count_nonzero(mask & (episodes.pnl > 0))
    total_r = float(episodes.r.sum(where=mask))
    return BaseRate(
        closed_trades=int(closed),
        wins=int(wins),
        losses=int(np.count_nonzero(mask & (episodes.pnl < 0))),
        win_rate=float(wins / closed) if closed else None,
        mean_r=float(total_r / closed) if closed and not np.isnan(total_r) else None,
        net_pnl=episodes.net_pnl(mask),
    )


def _best(values: Floats, mask: Mask, limit: int) -> list[int]:
    """Highest first, and of equals the newest."""
    rows: Integers = np.flatnonzero(mask)
    if limit <= 0:
        return []
    if len(rows) > limit:
        own = values[rows]
        least = np.partition(own, -limit)[-limit]
        above = rows[own > least]
        rows = np.concatenate([above, rows[own == least][len(above) - limit :]])
    return [int(row) for row in rows[np.lexsort((rows, values[rows]))][::-1]]


def _sizes(episodes: Episodes, candidates: Mask) -> Floats:
    """A result without R is measured against the candidates' mean size in its own unit."""
    sizes, in_r = np.abs(episodes.result), episodes.labels.code(IN_R)
    if (episodes.unit == in_r).all():
        return sizes
    units = episodes.unit.astype(np.intp)
    typical = np.bincount(units, sizes * candidates) / np.maximum(np.bincount(units, candidates), 1)
    typical[in_r] = 1
    scaled: Floats = sizes / np.where(typical > 0, typical, 1)[units]
    return scaled


def _similarity(episodes: Episodes, cue: Cue) -> Floats | float:
    similarity = _agreement(episodes, episodes.volatility, cue.volatility)
    similarity = similarity * _agreement(episodes, episodes.trend, cue.trend)
    if cue.atr:
        ratio = np.minimum(episodes.atr, cue.atr) / np.maximum(episodes.atr, cue.atr)
        similarity = similarity * np.where(np.isnan(ratio), UNKNOWN_MATCH, _graded(ratio * ratio))
    return similarity if cue.word_shares is None else similarity * _graded(cue.word_shares)


def _agreement(episodes: Episodes, column: SmallCodes, wanted: str) -> Floats | float:
    if wanted == UNKNOWN:
        return 1.0
    by_code = np.full(np.iinfo(column.dtype).max, MISMATCH)
    by_code[[episodes.labels.code(UNKNOWN), episodes.labels.code(wanted)]] = UNKNOWN_MATCH, 1.0
    return by_code.take(column)


def _graded(share: Floats) -> Floats:
    return MISMATCH + (1 - MISMATCH) * share
