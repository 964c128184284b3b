"""A venue takes no order below its minimum.

Memory's cuts and probes are raised to it, or a cut setup could never trade again and so never recover.
A hard limit is never raised: if less than the minimum fits, the entry is refused.
"""

from dataclasses import replace
from decimal import ROUND_UP, Decimal

from tradelore.core.domain.values import MONEY
from tradelore.core.domain.wording import money
from tradelore.core.gate.intent import FACTOR_STEP, Intent
from tradelore.core.gate.verdict import Cap, Reason

NAME = "minimum_stake"
VERSION = 1


def least_factor(intent: Intent) -> float:
    if intent.min_stake is None:
        return 0.0
    return float(MONEY.divide(intent.min_stake, intent.stake).quantize(FACTOR_STEP, ROUND_UP, MONEY))


def raised(cap: Cap, intent: Intent) -> Cap:
    is_below = intent.min_stake and 0 < cap.factor < least_factor(intent)
    return replace(cap, factor=least_factor(intent)) if is_below else cap


def cap(intent: Intent, tightest: Cap) -> Cap | None:
    if intent.min_stake is None or tightest.reason is None or not 0 < tightest.factor < least_factor(intent):
        return None
    fits = MONEY.multiply(intent.stake, Decimal(repr(tightest.factor)))
    least = money(intent.min_stake, intent.currency, signed=False)
    reason = Reason(
        code="minimum_stake",
        limit=intent.min_stake,
        observed=fits,
        lifts=tightest.reason.lifts,
        account=tightest.reason.account,
        detail=f"{tightest.reason.detail}, which leaves less than the minimum stake of {least}",
    )
    return Cap(rule=NAME, version=VERSION, factor=0.0, reason=reason)
