"""No entries while outcomes may be going unreported, since every other limit would then be blind."""

from tradelore.core.gate.intent import Intent
from tradelore.core.gate.risk import Scope
from tradelore.core.gate.rules.limit import Breaker, Minutes, Reading, Refusal, Situation


class StaleFeed(Breaker):
    RULE = "stale_feed"
    UNIT = "seconds"

    minutes: Minutes

    @property
    def bound(self) -> float:
        return self.minutes * 60

    def scopes(self, situation: Situation) -> list[Scope]:
        """Across the book, every account that holds a position must have been heard from."""
        accounts = {situation.intent.account}
        if self.account is None:
            accounts.update(each.account for each in situation.risk.positions(None))
        return [*sorted(accounts)]

    def answerable(self, scope: Scope) -> Scope:
        return None if self.account is None else scope

    def read(self, scope: Scope, situation: Situation) -> Reading:
        """Observes the seconds of silence."""
        seen_at = situation.risk.feed_seen_at(scope or situation.intent.account)
        return Reading(None if seen_at is None else max(0, situation.now - seen_at) // 1_000_000)

    def refusal(self, reading: Reading, intent: Intent, now: int) -> Refusal | None:
        silent = reading.observed
        if silent is not None and silent <= self.bound:
            return None
        since = "yet" if silent is None else f"for {silent // 60:,} min"
        detail = f"has not heard from its outcome feed {since}, and the limit is {self.minutes:g} min"
        return Refusal(detail, "when the feed reports an outcome or a heartbeat")
