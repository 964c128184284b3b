"""The decision. Pure: no clock, I/O, model or free text, and only exactly rounded arithmetic.

The same inputs give the same bits on any machine, so a logged verdict can be recomputed anywhere.
"""

from dataclasses import dataclass
from decimal import Decimal

from tradelore.core.domain.values import MONEY
from tradelore.core.gate.facts import Facts, Refusals
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.policy import Policy
from tradelore.core.gate.rules import expectancy, halted, loss_count, minimum_stake, plan
from tradelore.core.gate.verdict import Action, Cap

MEMORY_RULES = (expectancy.NAME, loss_count.NAME)
"""The rules that go by a setup's past results."""


@dataclass(frozen=True, slots=True)
class Ruling:
    """A verdict before it is put into words and logged."""

    action: Action
    stake_factor: float
    stake: Decimal
    caps: tuple[Cap, ...]
    refusals: Refusals
    """The signal's refusal count after this intent."""

    @property
    def binding(self) -> Cap | None:
        """The cap that set the stake, if any did."""
        return next((cap for cap in self.caps if cap.factor == self.stake_factor < 1), None)


def decide(intent: Intent, facts: Facts, policy: Policy, now: int) -> Ruling:
    """Each rule gives a cap and the smallest wins. `now` is in microseconds since the epoch."""
    caps = _hard_caps(intent, facts, policy, now)
    refusals = facts.refusals
    if policy.loss_count.enabled:
        caps.append(minimum_stake.raised(loss_count.cap(facts, policy.loss_count), intent))
    if policy.expectancy.enabled:
        cap, counted = expectancy.cap(facts, policy.expectancy, now)
        if all(other.factor for other in caps):  # A probe that another rule refuses is not spent.
            refusals = counted
        caps.append(minimum_stake.raised(cap, intent))
    factor = min((cap.factor for cap in caps), default=1.0)
    if factor == 1:
        return Ruling("allow", 1.0, intent.stake, tuple(caps), refusals)
    if factor == 0:
        return Ruling("block", 0.0, Decimal(0), tuple(caps), refusals)
    return Ruling(
        "resize", factor, MONEY.multiply(intent.stake, Decimal(repr(factor))), tuple(caps), refusals
    )


def _hard_caps(intent: Intent, facts: Facts, policy: Policy, now: int) -> list[Cap]:
    caps = [halted.cap(facts.halt)] if facts.halt else []
    caps += [
        policy.limits.all[place].cap(scope, reading, intent, now) for place, scope, reading in facts.gauges
    ]
    caps += [plan.cap(each) for each in facts.plans if not each.unstated]
    if caps and (too_small := minimum_stake.cap(intent, min(caps, key=lambda cap: cap.factor))):
        caps.append(too_small)
    return caps
