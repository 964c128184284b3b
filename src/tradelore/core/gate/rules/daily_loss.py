"""No more entries today once the day's realised loss has reached an amount."""

from datetime import datetime, time, timedelta
from decimal import Decimal

from tradelore.core.domain.validation import Currency, Positive, ZoneName
from tradelore.core.domain.values import from_microseconds, parse_zone, to_microseconds
from tradelore.core.domain.wording import money
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.risk import Scope
from tradelore.core.gate.rules.limit import Breaker, Reading, Refusal, Situation, by_currency, total_in


class DailyLoss(Breaker):
    RULE = "daily_loss"

    max: Positive
    currency: Currency | None = None
    timezone: ZoneName | None = None
    """Without it, an account's day follows that account's zone, and the book's day UTC."""

    @property
    def bound(self) -> Decimal:
        return self.max

    def read(self, scope: Scope, situation: Situation) -> Reading:
        zone = parse_zone(self.timezone or ("UTC" if scope is None else situation.risk.timezone(scope)))
        today = from_microseconds(situation.now).astimezone(zone).date()
        start, end = (
            to_microseconds(datetime.combine(day, time(), zone)) for day in (today, today + timedelta(days=1))
        )
        realised = situation.risk.realised(scope, start)
        losses = by_currency((each.currency, each.amount.copy_negate()) for each in realised)
        return Reading(*total_in(losses, self.currency), until=end)

    def refusal(self, reading: Reading, intent: Intent, now: int) -> Refusal | None:
        if not reading.observed or reading.observed < self.max:
            return None
        lost, limit = (
            money(amount, reading.currency, signed=False) for amount in (reading.observed, self.max)
        )
        detail = f"has lost {lost} today, and the limit is {limit}"
        return Refusal(detail, "when the day ends", reading.until)
