"""What the gate answers."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Literal

from tradelore.core.domain.values import UNKNOWN, Provenance, Side, Trend, Volatility

Action = Literal["allow", "resize", "block"]
Code = Literal[
    "negative_expectancy",
    "probe",
    "loss_count",
    "halted",
    "open_positions",
    "exposure",
    "daily_loss",
    "drawdown",
    "losing_streak",
    "cool_down",
    "stale_feed",
    "adaptive_risk",
    "plan",
    "minimum_stake",
    "memory_unavailable",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Reason:
    """Why a stake was cut or refused."""

    code: Code
    limit: Decimal | int | float | None
    observed: Decimal | int | float | None
    lifts: str
    """What ends it, in words."""
    lifts_at: datetime | None = None
    """When it ends, where time alone ends it."""
    account: str | None = None
    """The account that a hard limit was measured on. None for the whole book."""
    detail: str | None = None
    """A hard limit's figures, in words."""
    halts: bool = False
    """Whether this breach latches a halt."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Cap:
    """The most that one rule allows, as a share of the proposed stake."""

    rule: str
    version: int
    factor: float
    measures: dict[str, float] = field(default_factory=dict)
    reason: Reason | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """A prior trade behind a verdict."""

    id: str
    account: str
    symbol: str
    side: Side
    signal: str
    closed_at: datetime
    pnl: Decimal
    currency: str
    pnl_r: float | None
    provenance: Provenance
    rationale: str | None
    """What it was opened on."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """What the policy in observe mode would have answered. It binds nothing."""

    policy: str
    policy_version: str
    action: Action
    stake_factor: float
    rationale: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """The gate's answer to one intent. Its truth value is `allow`."""

    allow: bool
    action: Action
    stake_factor: float
    stake: Decimal
    """The proposed stake times `stake_factor`."""
    currency: str = UNKNOWN
    rationale: str
    """One sentence, with counts and money."""
    verdict_id: str | None
    """None only for a block that could not be logged, because the book was unavailable."""
    intent_id: str
    decided_at: datetime
    volatility: Volatility = UNKNOWN
    trend: Trend = UNKNOWN
    policy: str | None = None
    policy_version: str | None = None
    reasons: tuple[Reason, ...] = ()
    caps: tuple[Cap, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    """Worst first."""
    notes: tuple[str, ...] = ()
    reserved_until: datetime | None = None
    """Until when the entry's room under the limits is held. Ask anew, under another intent id, after it."""
    observation: Observation | None = None
    receipt: str | None = None
    """Kept by the caller, it shows later whether this verdict is still in the log, unchanged."""

    def __bool__(self) -> bool:
        return self.allow


def unavailable(intent_id: str, cause: str, now: datetime) -> Verdict:
    """The block that stands in for a verdict when the book gives none. No memory, no entry."""
    reason = Reason(code="memory_unavailable", limit=None, observed=None, lifts="when the book answers again")
    return Verdict(
        allow=False,
        action="block",
        stake_factor=0.0,
        stake=Decimal(0),
        rationale=f"Blocked: memory is unavailable ({cause}).",
        verdict_id=None,
        intent_id=intent_id,
        decided_at=now,
        reasons=(reason,),
    )
