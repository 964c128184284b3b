"""The risk manager. It is pure, reads no text and has the last word."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from tradelore.core.domain.values import Side
from tradelore.core.domain.wording import count, money
from tradelore.core.loop.analysis import Proposal
from tradelore.core.loop.settings import RiskSettings

Ruled = Literal["stop", "hold", "veto", "ask", "resize", "approve"]

RISK_MANAGER = "risk_manager"


@dataclass(frozen=True, slots=True)
class Judgment:
    outcome: Ruled
    code: str
    sentence: str
    vetoed_by: str | None = None
    made_by: str = RISK_MANAGER

    @property
    def sends_order(self) -> bool:
        return self.outcome in ("resize", "approve")


class Obstacle(NamedTuple):
    """Why no entry can be made now, whatever is proposed."""

    source: Literal["feed", "engine"]
    code: str
    cause: str


class GateView(NamedTuple):
    factor: float
    source: Literal["memory", "limits"]
    """Which kind of rule set it."""
    sentence: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    drawdown_percent: Decimal
    """From the run's highest equity, open positions included."""
    positions: int
    """Orders that are not filled yet count."""
    obstacle: Obstacle | None = None


class Wish(NamedTuple):
    """A proposal in the signal's own direction, and what the gate makes of its stake."""

    stake: Decimal
    confidence: float
    gate: GateView


def follows(proposal: Proposal | None, side: Side) -> bool:
    """The other side would be another trade, which no analyst may start."""
    return proposal is not None and proposal.bias == side and proposal.size_factor > 0


def manage(
    proposal: Proposal | None,
    wish: Wish | None,
    standing: Standing,
    limits: RiskSettings,
    *,
    is_approved: bool = False,
) -> Judgment:
    """The first that holds of: stop, hold, veto, ask, resize, approve. An approval lifts only the asking."""
    if stop := stopped(standing.drawdown_percent, limits):
        return stop
    if wish is None and proposal:
        return Judgment("hold", "flat", "Held: the analyst proposes no trade on this signal.")
    if obstacle := standing.obstacle:
        return Judgment("veto", obstacle.code, f"Vetoed: {obstacle.cause}.", obstacle.source)
    if wish is None:
        return Judgment("hold", "no_proposal", "Held: the analyst gave no valid proposal.")
    if veto := _veto(wish, standing, limits):
        return veto
    if not is_approved and (ask := _ask(wish, limits)):
        return ask
    if wish.gate.factor < 1:
        return Judgment("resize", f"{wish.gate.source}_cut", wish.gate.sentence)
    return Judgment("approve", "approved", "Approved at the proposed stake.")


def stopped(drawdown_percent: Decimal, limits: RiskSettings) -> Judgment | None:
    if drawdown_percent <= limits.max_drawdown_percent:
        return None
    figures = f"{drawdown_percent:.2f}% below its peak, and its limit is {limits.max_drawdown_percent:f}%"
    return Judgment("stop", "drawdown", f"Stopped: the run is {figures}.", RISK_MANAGER)


def _veto(wish: Wish, standing: Standing, limits: RiskSettings) -> Judgment | None:
    if not wish.gate.factor:
        return Judgment("veto", f"{wish.gate.source}_block", wish.gate.sentence, wish.gate.source)
    if standing.positions >= limits.max_positions:
        sentence = f"Vetoed: the run is at its cap of {count(limits.max_positions, 'position')}."
        return Judgment("veto", "position_cap", sentence, RISK_MANAGER)
    if wish.confidence < limits.min_confidence:
        sentence = f"Vetoed: confidence {wish.confidence:g} is under the floor of {limits.min_confidence:g}."
        return Judgment("veto", "confidence_floor", sentence, RISK_MANAGER)
    return None


def _ask(wish: Wish, limits: RiskSettings) -> Judgment | None:
    if limits.ask_above_stake is not None and wish.stake > limits.ask_above_stake:
        stake, most = (money(each, signed=False) for each in (wish.stake, limits.ask_above_stake))
        return Judgment("ask", "stake_band", f"Needs approval: the stake of {stake} is above {most}.")
    low, high = limits.ask_below_confidence, limits.ask_above_confidence
    if not low <= wish.confidence <= high:
        sentence = f"Needs approval: confidence {wish.confidence:g} is outside {low:g} to {high:g}."
        return Judgment("ask", "confidence_band", sentence)
    return None
