"""Holds each account to the leverage and drawdown that its stance leaves it, and pauses a stopped one."""

from decimal import ROUND_DOWN, Decimal
from typing import Annotated

from pydantic import Field

from tradelore.core.domain.validation import Positive
from tradelore.core.domain.values import MONEY
from tradelore.core.gate import stance
from tradelore.core.gate.intent import FACTOR_STEP, Intent
from tradelore.core.gate.risk import Scope
from tradelore.core.gate.rules.drawdown import Drawdown
from tradelore.core.gate.rules.limit import Limit, Reading, Refusal, Situation


class AdaptiveRisk(Limit):
    RULE = "adaptive_risk"
    UNIT = "steps"

    max_leverage: Positive | None = None
    max_drawdown_percent: Annotated[Positive, Field(le=100)] | None = None
    kelly_fraction: Annotated[float, Field(strict=True, gt=0, le=1)] = 0.25

    @property
    def bound(self) -> int:
        return stance.STOPPED

    def scopes(self, situation: Situation) -> list[Scope]:
        return [situation.intent.account]

    def read(self, scope: Scope, situation: Situation) -> Reading:
        risk, now = situation.risk, situation.now
        track = risk.track(scope)
        mistakes = risk.mistakes(situation.intent.account, now - stance.MISTAKE_WINDOW)
        step = stance.current_step(track.step, track.last_loss_at, mistakes, now)
        until = (track.last_loss_at or 0) + stance.STOP_LASTS if step == stance.STOPPED else None
        if drawdown := self._drawdown(step):
            percent, currency, *_ = drawdown.read(scope, situation)
            return Reading(step, currency, until, percent)
        return Reading(step, until=until)

    def refusal(self, reading: Reading, intent: Intent, now: int) -> Refusal | None:
        step = int(reading.observed or 0)
        if step == stance.STOPPED:
            return Refusal("is stopped by its run of losses", "a day after the last loss", reading.until)
        name = stance.STANCES[step]
        drawdown = self._drawdown(step)
        if drawdown and (refusal := drawdown.refusal(Reading(reading.beside, reading.currency), intent, now)):
            return refusal._replace(detail=f"{refusal.detail} while its stance is {name}")
        cap = stance.leverage_cap(self.max_leverage, step) if self.max_leverage else intent.leverage
        if intent.leverage <= cap:
            return None
        share = MONEY.divide(cap, intent.leverage).quantize(FACTOR_STEP, ROUND_DOWN, MONEY)
        detail = (
            f"may use a leverage of {float(cap):g} while its stance is {name}, "
            f"and this entry asks for {float(intent.leverage):g}"
        )
        return Refusal(detail, "as wins ease its stance, or at a lower leverage", factor=float(share))

    def _drawdown(self, step: int) -> Drawdown | None:
        ceiling: Decimal | None = self.max_drawdown_percent
        return Drawdown(max_percent=stance.drawdown_cap(ceiling, step)) if ceiling else None
