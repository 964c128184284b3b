"""Pooled expectancy.

Estimate the setup's average result, leaning on the same signal elsewhere while its own record is
short. Act only when the estimate is negative and the losses are more than one bad market move. Let
an occasional small probe through, so that a blocked setup can recover.
"""

from math import sqrt

from tradelore.core.gate.facts import Facts, Level, Refusals
from tradelore.core.gate.policy import ExpectancySettings
from tradelore.core.gate.verdict import Cap, Code, Reason

NAME = "expectancy"
VERSION = 1


def cap(facts: Facts, settings: ExpectancySettings, now: int) -> tuple[Cap, Refusals]:
    """The cap, and the refusal count as it stands if the cap is what the entry gets."""
    edge, evidence = estimate(facts.levels, settings)
    factor, reason, refusals = _ruling(edge, evidence, facts, settings, now)
    measures = {"edge": edge, "evidence": evidence}
    return Cap(rule=NAME, version=VERSION, factor=factor, measures=measures, reason=reason), refusals


def _ruling(
    edge: float, evidence: float, facts: Facts, settings: ExpectancySettings, now: int
) -> tuple[float, Reason | None, Refusals]:
    if edge >= settings.resize_edge or evidence < settings.resize_evidence:
        return 1.0, None, facts.refusals
    if edge >= settings.block_edge or evidence < settings.block_evidence:
        return settings.resize_factor, _reason(settings.resize_edge, edge), facts.refusals
    if not settings.probe_factor:
        return 0.0, _reason(settings.block_edge, edge), facts.refusals
    place = f"{facts.setup.volatility} {facts.setup.symbol}"
    counted, counted_at, probed = facts.refusals
    needed = settings.probe_again_after if probed == place else settings.probe_after
    if counted_at is None or now - counted_at >= settings.refusal_interval_seconds * 1_000_000:
        counted, counted_at = counted + 1, now
    if counted >= needed:
        return (
            settings.probe_factor,
            _reason(settings.block_edge, edge, "probe"),
            Refusals(0, counted_at, place),
        )
    probe = f"; a small probe goes through at refusal {needed}, and this is {counted}"
    return 0.0, _reason(settings.block_edge, edge, more=probe), Refusals(counted, counted_at, probed)


def _reason(limit: float, edge: float, code: Code = "negative_expectancy", more: str = "") -> Reason:
    lifts = f"when later results bring the estimate back to the limit{more}"
    return Reason(code=code, limit=limit, observed=edge, lifts=lifts)


def estimate(levels: tuple[Level, ...], settings: ExpectancySettings) -> tuple[float, float]:
    """The edge, a shrunk average in units of a typical result, and the evidence, a rough z-score."""
    edge, whole = settings.prior_edge, levels[0]
    scale = sqrt(whole.q / whole.n) if whole.n else 0.0
    if not scale:
        return edge, 0.0
    weights = (settings.signal_weight, settings.volatility_weight, settings.symbol_weight)
    for level, weight in zip(levels, weights, strict=True):
        edge = (level.s / scale + weight * edge) / (level.n + weight)
    return edge, max(0.0, *map(evidence_of, levels))


def evidence_of(level: Level) -> float:
    variance = level.v + level.c * level.c
    return -level.s / sqrt(variance) if variance > 0 else 0.0
