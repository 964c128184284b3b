"""Count the recalled losses: a few cut the stake, more refuse the entry.

Without a window this means "three losses ever", which in time blocks every setup, good ones too.
"""

from tradelore.core.domain.values import from_microseconds
from tradelore.core.gate.facts import Facts, window_microseconds
from tradelore.core.gate.policy import LossCountSettings
from tradelore.core.gate.verdict import Cap, Reason

NAME = "loss_count"
VERSION = 1


def cap(facts: Facts, settings: LossCountSettings) -> Cap:
    losses = len(facts.loss_times)
    factor, reason = 1.0, None
    if losses >= settings.resize_losses:
        blocks = losses >= settings.block_losses
        factor = 0.0 if blocks else settings.resize_factor
        limit = settings.block_losses if blocks else settings.resize_losses
        lifts, lifts_at = "never, unless the policy sets loss_count.window_days", None
        if settings.window_days is not None:
            lifts = f"when fewer than {limit} losses are left in the {settings.window_days:g}-day window"
            lifts_at = from_microseconds(
                facts.loss_times[limit - 1] + window_microseconds(settings.window_days)
            )
        reason = Reason(code="loss_count", limit=limit, observed=losses, lifts=lifts, lifts_at=lifts_at)
    return Cap(rule=NAME, version=VERSION, factor=factor, measures={"losses": float(losses)}, reason=reason)
