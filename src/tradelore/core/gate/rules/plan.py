"""A skip or reduce plan caps the entries that meet its trigger, under any policy."""

from tradelore.core.domain.values import from_microseconds
from tradelore.core.gate.plans import Binding
from tradelore.core.gate.verdict import Cap, Reason

NAME = "plan"
VERSION = 1


def cap(plan: Binding) -> Cap:
    wish = f"cut such entries to {100 * plan.stake_factor:g}%" if plan.stake_factor else "skip such entries"
    reason = Reason(
        code="plan",
        limit=plan.stake_factor,
        observed=None,
        lifts="when the plan expires or is cancelled",
        lifts_at=from_microseconds(plan.expires_at),
        detail=f"plan {plan.id} says to {wish}",
    )
    return Cap(rule=NAME, version=VERSION, factor=plan.stake_factor, reason=reason)
