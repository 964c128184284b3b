"""Making, checking and cancelling plans."""

from dataclasses import dataclass
from typing import Annotated, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from tradelore.core.domain import validation as checked
from tradelore.core.domain.values import DEFAULT_ACCOUNT, UNKNOWN, one_of
from tradelore.core.gate.plans import Plan, PlanAction, Trigger
from tradelore.core.operations.operation import READERS, Limit, Offset, Operation, Request

MAX_ACTIVE_PLANS = 100
"""In one account."""
USUAL_DAYS = 30
MAX_DAYS = 36_500


class CreatePlan(Request):
    """Decide now what to do later. A skip or reduce plan binds the gate; a reminder is only shown."""

    trigger: Trigger
    action: Annotated[PlanAction, BeforeValidator(one_of(get_args(PlanAction)))]
    rationale: checked.Text
    stake_factor: Annotated[checked.Number, Field(gt=0, lt=1)] | None = None
    """What `reduce` cuts the stake to. Half, unless given."""
    priority: checked.Confidence = 0.5
    expires_at: checked.Time | None = None
    days: Annotated[checked.Number, Field(gt=0, le=MAX_DAYS)] | None = None
    """Until it expires. 30, unless this or `expires_at` is given."""
    id: checked.Label | None = None
    """Makes a retry harmless."""
    account: checked.Label = DEFAULT_ACCOUNT
    whole_book: bool = False
    """Bind every account. Only an operator may."""

    @model_validator(mode="after")
    def _terms_agree(self) -> Self:
        if self.stake_factor and self.action != "reduce":
            raise ValueError("stake_factor: goes only with the action reduce")
        if self.expires_at and self.days:
            raise ValueError("days: give either this or expires_at")
        return self


class CancelPlan(Request):
    """End a plan. An agent can cancel only its own."""

    id: checked.Label
    account: checked.Label | None = None
    reason: checked.Text | None = None


class PlansRequest(Request):
    """The plans that bind an account, or all of them, by priority."""

    account: checked.Label | None = None
    ended: bool = False
    """Include those that have expired or were cancelled."""
    as_of: checked.Time | None = None
    limit: Limit = 200
    offset: Offset = 0


@dataclass(frozen=True, slots=True)
class Plans:
    plans: tuple[Plan, ...]


class CheckPlans(Request):
    """Which active plans apply to this situation?"""

    account: checked.Label = DEFAULT_ACCOUNT
    symbol: checked.Symbol | None = None
    side: checked.Side | None = None
    signal: checked.Label | None = None
    volatility: checked.Volatility = UNKNOWN
    trend: checked.Trend = UNKNOWN
    atr: checked.Atr | None = None
    entry_price: checked.Positive | None = None
    as_of: checked.Time | None = None


@dataclass(frozen=True, slots=True)
class Pending:
    plan: Plan
    unstated: tuple[str, ...]
    """What it would take to tell. Empty where a condition fails."""


@dataclass(frozen=True, slots=True)
class CheckedPlans:
    triggered: tuple[Plan, ...]
    pending: tuple[Pending, ...]


CREATE_PLAN = Operation("create_plan", CreatePlan, Plan, writes=True, roles=("agent",))
CANCEL_PLAN = Operation("cancel_plan", CancelPlan, Plan, writes=True, roles=("agent",))
QUERY_PLANS = Operation("query_plans", PlansRequest, Plans, roles=READERS)
CHECK_PLANS = Operation("check_plans", CheckPlans, CheckedPlans, roles=READERS)
