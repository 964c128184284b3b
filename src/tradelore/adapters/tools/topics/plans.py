"""Making, checking and cancelling plans."""

import json
from typing import Annotated

from pydantic import Field, WithJsonSchema

from tradelore.adapters.tools import arguments as an
from tradelore.adapters.tools.arguments import about
from tradelore.adapters.tools.desk import Desk
from tradelore.adapters.tools.replies import known, stored, when
from tradelore.adapters.tools.tool import Json, reads, writes
from tradelore.adapters.tradememory.words import plan_fields, plan_words, regime_of
from tradelore.core.domain import validation as checked
from tradelore.core.gate.plans import Plan
from tradelore.core.operations.operation import Request
from tradelore.core.operations.plans import (
    CANCEL_PLAN,
    CHECK_PLANS,
    CREATE_PLAN,
    MAX_DAYS,
    USUAL_DAYS,
    Pending,
)

# Some clients turn a string that holds JSON into the object.
_JsonText = Annotated[object, WithJsonSchema({"type": "string"})]
_CONDITIONS = (
    'A JSON object such as {"regime": "ranging"}. All must hold. The keys are regime, symbol, strategy, '
    "direction, atr_d1_min, atr_d1_max, min_price, max_price, min_losing_streak, after (a time), "
    'weekdays (["fri"]) and hours ([13, 14], UTC). {} is every entry.'
)
_ACTIONS = '{"type": "skip_trade"}, {"type": "reduce_size", "factor": 0.5} or {"type": "remind"}.'
_STATED_BY = {
    **dict.fromkeys(("volatility", "trend"), "context_regime"),
    "atr": "context_atr_d1",
    "signal": "strategy_name",
    "side": "direction",
}
_EFFECTS = {
    "skip": "The gate will block",
    "reduce": "The gate will cut the stake on",
    "remind": "This binds nothing. check_active_plans will show it for",
}


class NewPlan(Request):
    trigger_type: Annotated[checked.Label, about("Such as market_condition. Only the condition counts.")]
    trigger_condition: Annotated[_JsonText, about(_CONDITIONS)]
    planned_action: Annotated[_JsonText, about(_ACTIONS)]
    reasoning: checked.Text
    expiry_days: Annotated[int, Field(ge=1, le=MAX_DAYS)] = USUAL_DAYS
    priority: an.Confidence = 0.5


@writes(idempotent=False)
async def create_trading_plan(desk: Desk, given: NewPlan) -> Json:
    """Decide now what to do later. A skip or reduce plan binds the gate until it expires or you cancel it."""
    terms, rationale = plan_fields(given.trigger_condition, given.planned_action), given.reasoning
    if terms["action"] == "remind":  # What to do then is kept nowhere else.
        action = given.planned_action
        rationale += f"\nPlanned action: {action if isinstance(action, str) else json.dumps(action)}"
    plan = await desk.call(
        CREATE_PLAN, **terms, rationale=rationale, days=given.expiry_days, priority=given.priority
    )
    return {
        "plan_id": plan.id,
        "status": plan.status,
        "expiry": when(plan.expires_at),
        "message": f"{_EFFECTS[plan.action]}: {plan.trigger.in_words()}.",
    }


class Situation(Request):
    context_regime: an.Regime = None
    context_atr_d1: an.Atr = None
    symbol: an.Symbol | None = None
    strategy_name: an.Strategy | None = None
    direction: checked.Side | None = None
    entry_price: checked.Positive | None = None


@reads()
async def check_active_plans(desk: Desk, given: Situation) -> Json:
    """Which active plans apply now? A pending plan's `needs` lists what you must state for it to apply."""
    found = await desk.call(
        CHECK_PLANS,
        symbol=given.symbol,
        signal=given.strategy_name,
        side=given.direction,
        atr=given.context_atr_d1,
        entry_price=given.entry_price,
        **regime_of(given.context_regime),
    )
    return {
        "active_count": len(found.triggered) + len(found.pending),
        "triggered": [_plan(plan) for plan in found.triggered],
        "pending": [_plan(each.plan) | known(needs=_needs(each)) for each in found.pending],
        **known(notes=an.regime_notes(given.context_regime)),
    }


class Cancel(Request):
    plan_id: checked.Label
    reason: checked.Text | None = None


@writes(idempotent=True, destructive=True)
async def cancel_plan(desk: Desk, given: Cancel) -> Json:
    """End one of your own plans. You cannot cancel the operator's."""
    plan = await desk.call(CANCEL_PLAN, **an.own_fields(given))
    return {"plan_id": plan.id, "status": plan.status}


def _needs(pending: Pending) -> list[str]:
    return sorted({_STATED_BY.get(name, name) for name in pending.unstated})


def _plan(plan: Plan) -> Json:
    return {
        "plan_id": plan.id,
        **plan_words(plan),
        "priority": plan.priority,
        "reasoning": stored(plan.rationale),
        "expiry": when(plan.expires_at),
    }
