"""Adaptive risk: a state machine from an account's results and admitted mistakes to tighter caps.

    normal -> cautious -> defensive -> stopped

Every third loss in a row is a step to the right, and each win a step to the left. Mistakes admitted on two
trades within a week are one more step, but never to a stop. A stop eases a day after the last loss, since
a stopped account has no wins to recover with.
"""

from decimal import Decimal
from typing import Literal, NamedTuple

from tradelore.core.domain.values import DAY, MONEY

Stance = Literal["normal", "cautious", "defensive", "stopped"]

STANCES: tuple[Stance, ...] = ("normal", "cautious", "defensive", "stopped")
DEFENSIVE, STOPPED = 2, 3
LOSSES_A_STEP = 3
MISTAKES_A_STEP = 2
MISTAKE_WINDOW = 7 * DAY
STOP_LASTS = DAY


class Scales(NamedTuple):
    """What each of the operator's ceilings is multiplied by. None is above 1."""

    size: Decimal
    drawdown: Decimal


SCALES = (
    Scales(Decimal(1), Decimal(1)),
    Scales(Decimal("0.5"), Decimal("0.75")),
    Scales(Decimal("0.25"), Decimal("0.5")),
    Scales(Decimal(0), Decimal("0.5")),
)


def after_loss(step: int, streak: int) -> int:
    return min(STOPPED, step + (streak % LOSSES_A_STEP == 0))


def after_win(step: int) -> int:
    return max(0, step - 1)


def current_step(step: int, last_loss_at: int | None, mistakes: int, now: int) -> int:
    if step == STOPPED and now < (last_loss_at or 0) + STOP_LASTS:
        return STOPPED
    return min(DEFENSIVE, step + (mistakes >= MISTAKES_A_STEP))


def leverage_cap(ceiling: Decimal, step: int) -> Decimal:
    """It takes away borrowing only, so it does not fall below 1."""
    return max(MONEY.multiply(ceiling, SCALES[step].size), min(ceiling, Decimal(1)))


def drawdown_cap(ceiling: Decimal, step: int) -> Decimal:
    return MONEY.multiply(ceiling, SCALES[step].drawdown)
