"""Measuring the live gate: what each rule did, and which entries went around it."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from tradelore.core.domain import validation as checked
from tradelore.core.domain.values import Side
from tradelore.core.operations.operation import READERS, Limit, Operation, Request

Fault = Literal["no verdict", "exceeded", "followed a block"]


class ScorecardRequest(Request):
    """What each rule's cuts and refusals avoided and gave up, and whether they beat a placebo."""

    account: checked.Label | None = None
    since: checked.Time | None = None
    as_of: checked.Time | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Effect:
    """Over the verdicts that have an outcome, each taken at the stake that was asked for."""

    outcomes: int
    acted_on: int
    loss_avoided: Decimal
    profit_forgone: Decimal
    gain_over_placebo: Decimal
    interval: tuple[Decimal, Decimal] | None
    """90%. None, like `p_value`, while there are too few outcomes to tell."""
    p_value: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    name: str
    """A rule; "all rules"; or "observed" and a policy's name."""
    currency: str
    resized: int
    blocked: int
    traded: Effect
    """From trades that went out."""
    with_shadows: Effect | None
    """From those and from shadows, which are estimates. None where there are no shadows."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Scorecard:
    verdicts: int
    traded: int
    simulated: int
    """Of those traded, how many were paper, backtest or seeded."""
    shadows: int
    blocks_without_outcome: int
    scores: tuple[Score, ...]


class CoverageRequest(Request):
    """The entries that had no verdict, exceeded theirs, or followed a block."""

    account: checked.Label | None = None
    since: checked.Time | None = None
    """Without it, the last 30 days, from the first verdict in them."""
    as_of: checked.Time | None = None
    tolerance: Annotated[checked.Amount, Field(ge=0, le=1)] = Decimal("0.01")
    """By what share an entry may exceed its verdict, for slippage and rounding."""
    limit: Limit = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Lapse:
    fault: Fault
    at: datetime
    id: str
    """Of the fill, the trade, or the trade that was added to."""
    account: str
    symbol: str
    side: Side
    exposure: Decimal | None
    """With that of earlier entries under the same verdict."""
    allowed: Decimal | None
    currency: str
    verdict_id: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Coverage:
    since: datetime
    entries: int
    covered: int
    unsized: int
    """Of those covered, how many have no known size to compare."""
    faults: dict[Fault, int]
    lapses: tuple[Lapse, ...]
    """Newest first, up to the limit."""


QUERY_SCORECARD = Operation("query_scorecard", ScorecardRequest, Scorecard, roles=READERS)
QUERY_COVERAGE = Operation("query_coverage", CoverageRequest, Coverage, roles=READERS)
