"""At most so much exposure, in total or on a symbol. An entry that does not fit is cut to what does."""

from decimal import ROUND_DOWN, Decimal
from typing import Annotated

from pydantic import BeforeValidator

from tradelore.core.domain.symbols import parse_symbol
from tradelore.core.domain.validation import Currency, Positive
from tradelore.core.domain.values import MONEY, UNKNOWN
from tradelore.core.domain.wording import money
from tradelore.core.gate.intent import FACTOR_STEP, Intent
from tradelore.core.gate.outcomes import symbol_of
from tradelore.core.gate.risk import Risk, Scope
from tradelore.core.gate.rules.limit import EACH, Limit, Reading, Refusal, Situation, by_currency, total_in

_LEAST_SHARE = Decimal("0.001")


class Exposure(Limit):
    RULE = "exposure"

    max: Positive
    currency: Currency | None = None
    symbol: (
        Annotated[str, BeforeValidator(lambda value: value if value == EACH else parse_symbol(value))] | None
    ) = None
    """One symbol, or "*" for each on its own. Without it the limit is on the total."""

    @property
    def bound(self) -> Decimal:
        return self.max

    def symbols(self, account: str, risk: Risk, now: int) -> list[str | None]:
        if self.symbol != EACH:
            return [self.symbol]
        return [*sorted({each.symbol for each in risk.positions(account)})]

    def applies(self, situation: Situation) -> bool:
        is_other = (
            self.symbol
            and self.symbol != EACH
            and symbol_of(self.symbol, situation.aliases) != situation.symbol
        )
        return super().applies(situation) and not is_other

    def covers(self, intent: Intent) -> bool:
        return self.currency is None or intent.currency in (self.currency, UNKNOWN)

    def read(self, scope: Scope, situation: Situation) -> Reading:
        held = [
            each
            for each in situation.risk.positions(scope)
            if not self.symbol or each.symbol == situation.symbol
        ]
        currency = self.currency or situation.intent.currency
        held = [each for each in held if currency == UNKNOWN or each.currency in (currency, UNKNOWN)]
        if any(each.exposure is None for each in held):
            return Reading(None, currency)
        return Reading(
            *total_in(by_currency((each.currency, each.exposure or Decimal(0)) for each in held), currency)
        )

    def refusal(self, reading: Reading, intent: Intent, now: int) -> Refusal | None:
        if not self.covers(intent):
            detail = f"has an exposure limit in {self.currency}, and none in this entry's {intent.currency}"
            return Refusal(detail, f"when the policy has an exposure limit in {intent.currency}")
        if reading.observed is None:
            detail = "has an open trade of unknown size, so its exposure cannot be held to the limit"
            return Refusal(detail, "when that trade closes, or is corrected with its stake")
        room = MONEY.subtract(self.max, reading.observed)
        if intent.exposure <= room:
            return None
        share = MONEY.divide(max(room, Decimal(0)), intent.exposure).quantize(FACTOR_STEP, ROUND_DOWN, MONEY)
        held, wanted, limit = (
            money(amount, reading.currency, signed=False)
            for amount in (reading.observed, intent.exposure, self.max)
        )
        on = f" on {intent.symbol}" if self.symbol else ""
        detail = f"has {held} of exposure{on}, this entry asks for {wanted}, and the limit is {limit}"
        return Refusal(
            detail,
            "as positions close or reservations expire",
            factor=float(share) if share >= _LEAST_SHARE else 0.0,
        )
