"""A pause after so many losses in a row. After it, each further loss starts another, until a win."""

from tradelore.core.domain.validation import Count
from tradelore.core.domain.wording import count
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.risk import Scope
from tradelore.core.gate.rules.limit import MINUTE, Breaker, Minutes, Reading, Refusal, Situation


class LosingStreak(Breaker):
    RULE = "losing_streak"
    UNIT = "losses"

    max: Count
    pause_minutes: Minutes | None = None
    """Without it, the pause lasts until a win or a reset."""

    @property
    def bound(self) -> int:
        return self.max

    def read(self, scope: Scope, situation: Situation) -> Reading:
        track = situation.risk.track(scope)
        if self.pause_minutes is None or track.last_loss_at is None:
            return Reading(track.streak)
        return Reading(track.streak, until=track.last_loss_at + int(self.pause_minutes * MINUTE))

    def refusal(self, reading: Reading, intent: Intent, now: int) -> Refusal | None:
        streak = int(reading.observed or 0)
        if streak < self.max or (reading.until is not None and now >= reading.until):
            return None
        detail = f"has lost {count(streak, 'trade')} in a row, and the limit is {self.max:,}"
        lifts = (
            "when the pause ends"
            if reading.until
            else "when an open trade wins, or an operator resumes with a reset"
        )
        return Refusal(detail, lifts, reading.until)
