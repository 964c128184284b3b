"""The default analyst: a few sums, with no key and no clock.

It never turns a setup down for its losses. That is the gate's job, and the gate needs its probes to get
through, so a losing record lowers the confidence no further than a half.
"""

from dataclasses import dataclass

from tradelore.core.domain.trade import direction
from tradelore.core.loop.analysis import Analysis, Case, Proposal
from tradelore.core.loop.signals import Signal
from tradelore.core.operations.memory import BaseRate

_LEAST_CONFIDENCE, _MOST_CONFIDENCE = 0.5, 0.95
_STRENGTH_WEIGHT = 0.3
_TREND_WEIGHT = 0.05
_CROWD_WEIGHT = 0.05
_RECORD_WEIGHT = 0.3
_PRIOR_TRADES = 20
"""So many imagined even trades keep a short record from counting for much."""
_WEAK_BELOW = 0.3
_SIZE_AGAINST_TREND = 0.75
_CROWDED_FUNDING = 0.0005
"""Five times the usual rate for one funding period."""

_TRENDS = {"up": 1, "down": -1}
_MOODS = {"greed": 1, "fear": -1}
_STANCES = {1: "with the trend", 0: "with no clear trend", -1: "against the trend"}


@dataclass(frozen=True, slots=True)
class Rules:
    name: str
    timeout_seconds: float

    def analyse(self, case: Case) -> Analysis:
        return Analysis(analyst=self.name, proposal=_proposal(case.signal, case.base_rate))


def _proposal(signal: Signal, record: BaseRate) -> Proposal:
    trend = _TRENDS.get(signal.trend, 0) * direction(signal.side)
    seen = f"{signal.side.capitalize()} {signal.name} of strength {signal.strength:.2f} {_STANCES[trend]}"
    if trend < 0 and signal.strength < _WEAK_BELOW:
        rationale = f"{seen}, which takes {_WEAK_BELOW:.2f} or more."
        return Proposal(bias="flat", confidence=0, size_factor=0, rationale=rationale)
    crowds = _crowds(signal)
    confidence = (
        0.55
        + _STRENGTH_WEIGHT * signal.strength
        + _TREND_WEIGHT * trend
        - _CROWD_WEIGHT * len(crowds)
        + _RECORD_WEIGHT * (record.wins - record.losses) / (record.closed_trades + _PRIOR_TRADES)
    )
    crowded = f", crowded by {' and '.join(crowds)}" if crowds else ""
    past = f"won {record.wins} of {record.closed_trades}" if record.closed_trades else "has no closed trade"
    return Proposal(
        bias=signal.side,
        confidence=round(min(_MOST_CONFIDENCE, max(_LEAST_CONFIDENCE, confidence)), 2),
        size_factor=_SIZE_AGAINST_TREND if trend < 0 else 1,
        rationale=f"{seen}{crowded}; the setup {past}.",
    )


def _crowds(signal: Signal) -> list[str]:
    """The signs that the market already leans the signal's way."""
    way = direction(signal.side)
    crowds: list[str] = []
    if _MOODS.get(signal.sentiment) == way:
        crowds.append(signal.sentiment)
    if signal.funding is not None and signal.funding * way >= _CROWDED_FUNDING:
        crowds.append(f"funding of {signal.funding:.3%}")
    return crowds
