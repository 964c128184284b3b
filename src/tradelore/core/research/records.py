"""The record of a group of trades, and the tables of setups and signals ranked by it."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from tradelore.core.domain.values import Side, Volatility
from tradelore.core.research.estimates import Estimates, estimate, threshold
from tradelore.core.research.sample import Flags, Integers, Sample, numbered


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    trades: int
    wins: int
    net: Decimal
    expectancy: float
    """The mean result, in the sample's unit."""
    interval: tuple[float, float] | None
    """None where the trades are too few, or too close together, to give one."""
    stands_out: bool
    """Whether it passed its test, allowing for all the others that were made."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SetupRecord:
    """Names are as the trader first wrote them. A signal's pooled record has no volatility or symbol."""

    signal: str
    side: Side
    volatility: Volatility | None
    symbol: str | None
    record: Record


def records_of(sample: Sample, groups: Integers, estimates: Estimates, stands_out: Flags) -> list[Record]:
    size = len(estimates.trades)
    wins = np.bincount(groups[sample.pnl > 0], minlength=size)
    return [
        Record(
            trades=int(estimates.trades[group]),
            wins=int(wins[group]),
            net=net,
            expectancy=float(estimates.mean[group]),
            interval=estimates.interval(group),
            stands_out=bool(stands_out[group]),
        )
        for group, net in enumerate(sample.totals(groups, size))
    ]


def ranked_setups(sample: Sample) -> tuple[tuple[SetupRecord, ...], tuple[SetupRecord, ...]]:
    """The signals, pooled, and the exact setups. One stands out if its expectancy is surely not zero."""
    if not len(sample):
        return (), ()
    tables = []
    for width in (2, 4):
        groups, keys = numbered(entry.setup[:width] for entry in sample.entries)
        tables.append((groups, estimate(sample.results, groups, len(keys), sample.bets)))
    limit = threshold(sum(int(estimates.testable.sum()) for _, estimates in tables))
    return _ranked(sample, *tables[0], limit, pooled=True), _ranked(sample, *tables[1], limit, pooled=False)


def _ranked(
    sample: Sample, groups: Integers, estimates: Estimates, limit: float, *, pooled: bool
) -> tuple[SetupRecord, ...]:
    """From the most surely losing to the most surely earning, then those too thin for an interval."""
    stands_out = estimates.testable & (np.abs(estimates.z_from_zero) >= limit)
    records = records_of(sample, groups, estimates, stands_out)
    firsts = [sample.entries[first].trade for first in np.unique(groups, return_index=True)[1]]

    def rank(group: int) -> tuple[bool, float]:
        record = records[group]
        return (False, estimates.z_from_zero[group]) if record.interval else (True, float(record.net))

    return tuple(
        SetupRecord(
            signal=firsts[group].signal,
            side=firsts[group].side,
            volatility=None if pooled else firsts[group].volatility,
            symbol=None if pooled else firsts[group].symbol,
            record=records[group],
        )
        for group in sorted(range(len(records)), key=rank)
    )
