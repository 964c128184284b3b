"""A wait after a trade closes, against going straight back in."""

from typing import Literal

from tradelore.core.domain.validation import Switch
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.risk import Risk, Scope
from tradelore.core.gate.rules.limit import MINUTE, Limit, Minutes, Reading, Refusal, Situation


class CoolDown(Limit):
    RULE = "cool_down"
    UNIT = "seconds"

    minutes: Minutes
    after: Literal["loss", "close"] = "loss"
    same_symbol: Switch = True

    @property
    def bound(self) -> float:
        return self.minutes * 60

    def symbols(self, account: str, risk: Risk, now: int) -> list[str | None]:
        if not self.same_symbol:
            return [None]
        return [*sorted({each.symbol for each in risk.closed(account, now - int(self.minutes * MINUTE))})]

    def read(self, scope: Scope, situation: Situation) -> Reading:
        """Observes the seconds since the last such close, if there was one within the wait."""
        wait = int(self.minutes * MINUTE)
        closes = [
            each.at
            for each in situation.risk.closed(scope, situation.now - wait)
            if (each.amount < 0 or self.after == "close")
            and (each.symbol == situation.symbol or not self.same_symbol)
        ]
        if not closes:
            return Reading(None)
        return Reading(max(0, situation.now - max(closes)) // 1_000_000, until=max(closes) + wait)

    def refusal(self, reading: Reading, intent: Intent, now: int) -> Refusal | None:
        if reading.until is None:
            return None
        what = "a losing trade" if self.after == "loss" else "a trade"
        on = f" on {intent.symbol}" if self.same_symbol else ""
        ago = int(reading.observed or 0) // 60
        detail = f"closed {what}{on} {ago:,} min ago, and the cool-down is {self.minutes:g} min"
        return Refusal(detail, "when the cool-down ends", reading.until)
