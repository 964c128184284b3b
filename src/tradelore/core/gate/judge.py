"""From an intent to a ruling: derive the facts, then decide. The book and replays both come through here."""

from collections.abc import Sequence

from tradelore.core.gate.decide import Ruling, decide
from tradelore.core.gate.facts import Memory, Recollection, recollect
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.memory import Setup
from tradelore.core.gate.outcomes import Aliases
from tradelore.core.gate.policy import Policy
from tradelore.core.gate.risk import Risk
from tradelore.core.gate.rules.limit import Situation


def judge(
    intent: Intent,
    setup: Setup,
    memories: Sequence[Memory],
    risk: Risk,
    policy: Policy,
    aliases: Aliases,
    now: int,
) -> tuple[Recollection, Ruling]:
    """Unconfirmed reports are a memory of their own, and the strictest memory wins. So they only tighten."""
    halt, plans = risk.halt(intent.account), risk.plans(intent)
    limits = policy.limits
    gauges = limits.gauges(Situation(intent, setup.symbol, aliases, risk, now)) if limits.all else ()
    judged = []
    for memory in memories:
        recollection = recollect(memory, setup, policy, now, halt, gauges, plans)
        judged.append((recollection, decide(intent, recollection.facts, policy, now)))
    return min(judged, key=lambda each: each[1].stake_factor)
