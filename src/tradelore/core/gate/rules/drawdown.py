"""No more entries once closed trades have fallen so far from their peak.

Deposits and withdrawals neither cause a drawdown nor cure one. They only set the balance that a later
result is a percentage of.
"""

from decimal import ROUND_DOWN, Decimal
from typing import Annotated, Self

from pydantic import Field, model_validator

from tradelore.core.domain.validation import Currency, Positive
from tradelore.core.domain.values import MONEY, UNKNOWN
from tradelore.core.domain.wording import money
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.risk import Curve, Scope
from tradelore.core.gate.rules.limit import Breaker, Reading, Refusal, Situation, total_in

_LIFTS = "when open trades win it back, or an operator resumes with a reset"
_PERCENT_STEP = Decimal("0.0001")


class Drawdown(Breaker):
    RULE = "drawdown"

    max: Positive | None = None
    max_percent: Annotated[Positive, Field(le=100)] | None = None
    currency: Currency | None = None

    @model_validator(mode="after")
    def _one_measure(self) -> Self:
        if (self.max is None) == (self.max_percent is None):
            raise ValueError("give either max or max_percent; for both, write the limit twice")
        return self

    @property
    def bound(self) -> Decimal:
        return self.max or self.max_percent or Decimal(0)

    def unit(self, reading: Reading) -> str:
        return "%" if self.max is None else reading.currency

    def scopes(self, situation: Situation) -> list[Scope]:
        scopes = super().scopes(situation)
        # A book of simulated accounts alone has no equity of its own to take a percentage of.
        return scopes[1:] if len(scopes) > 1 and not situation.risk.track(None).curves else scopes

    def read(self, scope: Scope, situation: Situation) -> Reading:
        curves = situation.risk.track(scope).curves
        if self.max is not None:
            return Reading(
                *total_in({name: curve.below_peak for name, curve in curves.items()}, self.currency)
            )
        names = sorted(name for name in curves if self.currency is None or name in (self.currency, UNKNOWN))
        # One that losses have emptied is still measured. One that withdrawals have emptied is not.
        funded = [name for name in names if (curves[name].balance or 0) > 0 or not curves[name].share_of_peak]
        unfunded = [name for name in names if curves[name].balance is None and curves[name].below_peak]
        wanted = self.currency or situation.intent.currency
        if unfunded or not (funded if wanted == UNKNOWN else {wanted, UNKNOWN} & set(funded)):
            return Reading(None, unfunded[0] if unfunded else wanted)
        return Reading(*max((percent_below_peak(curves[name]), name) for name in funded))

    def refusal(self, reading: Reading, intent: Intent, now: int) -> Refusal | None:
        limit, observed = self.bound, reading.observed
        if observed is None:
            if reading.currency == UNKNOWN:
                detail = "has no known balance for trades with no currency, so no drawdown in percent"
                return Refusal(
                    detail, "on a deposit, or once those trades are corrected with a currency or reset"
                )
            detail = (
                f"has no known balance in {reading.currency}, so its drawdown in percent cannot be measured"
            )
            return Refusal(detail, f"when an operator records a deposit in {reading.currency}")
        if observed < limit:
            return None
        if self.max is None:
            return Refusal(f"is {observed:.2f}% below its peak, and the limit is {limit}%", _LIFTS)
        below, most = (money(amount, reading.currency, signed=False) for amount in (observed, limit))
        return Refusal(f"is {below} below its peak, and the limit is {most}", _LIFTS)


def percent_below_peak(curve: Curve) -> Decimal:
    share = curve.share_of_peak.quantize(Decimal("1e-20"), context=MONEY)  # Drops the divisions' rounding.
    return MONEY.multiply(MONEY.subtract(1, share), 100).quantize(_PERCENT_STEP, ROUND_DOWN, MONEY)
