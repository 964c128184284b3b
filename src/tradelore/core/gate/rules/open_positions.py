"""At most so many positions at once. An allowed entry holds its slot until it is recorded or expires."""

from typing import Annotated

from pydantic import Field

from tradelore.core.domain.wording import count
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.risk import Scope
from tradelore.core.gate.rules.limit import Limit, Reading, Refusal, Situation


class OpenPositions(Limit):
    RULE = "open_positions"
    UNIT = "positions"

    max: Annotated[int, Field(strict=True, ge=0, le=1_000_000)]

    @property
    def bound(self) -> int:
        return self.max

    def applies(self, situation: Situation) -> bool:
        return super().applies(situation) and situation.intent.adds_to is None

    def read(self, scope: Scope, situation: Situation) -> Reading:
        slots = [each for each in situation.risk.positions(scope) if each.takes_slot]
        expiries = sorted(each.reserved_until for each in slots if each.reserved_until)
        excess = len(slots) - self.max
        return Reading(len(slots), until=expiries[excess] if 0 <= excess < len(expiries) else None)

    def refusal(self, reading: Reading, intent: Intent, now: int) -> Refusal | None:
        held = int(reading.observed or 0)
        if held < self.max:
            return None
        detail = f"has {count(held, 'position')} open or reserved, and the limit is {self.max:,}"
        lifts = "when a position closes" + (" or a reservation expires" if reading.until else "")
        return Refusal(detail, lifts, reading.until)
