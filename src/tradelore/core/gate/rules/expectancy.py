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

    def capped(factor: float, code: Code | None = None, limit: float = 0.0, lifts: str = "") -> Cap:
        reason = Reason(code=code, limit=limit, observed=edge, lifts=lifts) if code else None
        measures = {"edge": edge, "evidence": evidence}
        return Cap(rule=NAME, version=VERSION, factor=factor, measures=measures, reason=reason)

    if edge >= settings.resize_edge or evidence < settings.resize_evidence:
        return capped(1.0), facts.refusals
    recovery = "when later results bring the estimate back to the limit"
    if edge >= settings.block_edge or evidence < settings.block_evidence:
        return capped(
            settings.resize_factor, "negative_expectancy", settings.resize_edge, recovery
        ), facts.refusals
    if not settings.probe_factor:
        return capped(0.0, "negative_expectancy", settings.block_edge, recovery), facts.refusals

    place = f"{facts.setup.volatility} {facts.setup.symbol}"
    counted, counted_at, probed = facts.refusals
    needed = settings.probe_again_after if probed == place else settings.probe_after
    if counted_at is None or now - counted_at >= settings.refusal_interval_seconds * 1_000_000:
        counted, counted_at = counted + 1, now
    if counted >= needed:
        probe = capped(settings.probe_factor, "probe", settings.block_edge, recovery)
        return probe, Refusals(0, counted_at, place)
    lifts = f"{recovery}; a small probe goes through at refusal {needed}, and this is {counted}"
    return capped(0.0, "negative_expectancy", settings.block_edge, lifts), Refusals(
        counted, counted_at, probed
    )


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
