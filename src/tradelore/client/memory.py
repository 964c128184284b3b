"""The methods of a book that an agent remembers, reflects and plans with."""

from collections.abc import Mapping, Sequence
from typing import Any

from tradelore.client.calls import Calls, Number, Time
from tradelore.core.gate.plans import Plan
from tradelore.core.memory.reflection import Reflection
from tradelore.core.operations import agent, beliefs, memory, plans, reviews, search, sizing
from tradelore.core.operations.agent import AgentState, WorkingContext
from tradelore.core.operations.beliefs import Behaviour, Beliefs, Performance
from tradelore.core.operations.memory import Recall, Reflected
from tradelore.core.operations.plans import CheckedPlans
from tradelore.core.operations.reviews import Brief, Review
from tradelore.core.operations.search import Found
from tradelore.core.operations.sizing import Assessment, Size


class Memory(Calls):
    def recall(
        self,
        *,
        symbol: str | None = None,
        signal: str | None = None,
        side: str | None = None,
        volatility: str | None = None,
        trend: str | None = None,
        atr: Number | None = None,
        context: str | None = None,
        same_regime: bool = False,
        order: str = "relevance",
        account: str | None = None,
        as_of: Time | None = None,
        limit: int = 10,
    ) -> Recall:
        """The most similar closed trades, with the base rate of them all.

        Symbol, signal and side filter exactly. `order` is relevance, losses_first or worst.
        """
        return self._call(memory.RECALL, locals())

    def search(
        self,
        query: str,
        *,
        mode: str | None = None,
        symbol: str | None = None,
        side: str | None = None,
        signal: str | None = None,
        kinds: Sequence[str] = (),
        account: str | None = None,
        as_of: Time | None = None,
        limit: int = 10,
    ) -> Found:
        """Find what was written in the book, by its words, and with embeddings by its meaning too."""
        return self._call(search.SEARCH, locals())

    def beliefs(
        self,
        *,
        symbol: str | None = None,
        signal: str | None = None,
        side: str | None = None,
        volatility: str | None = None,
        trend: str | None = None,
        by: Sequence[str] | None = None,
        as_of: Time | None = None,
        limit: int = 20,
        offset: int = 0,
    ) -> Beliefs:
        """What the book believes of each setup in each regime. What `by` leaves out is pooled."""
        return self._call(beliefs.QUERY_BELIEFS, locals())

    def behaviour(
        self,
        *,
        account: str | None = None,
        signal: str | None = None,
        symbol: str | None = None,
        provenance: str | None = None,
        as_of: Time | None = None,
    ) -> Behaviour:
        """The habits that the matching closed trades show."""
        return self._call(beliefs.QUERY_BEHAVIOUR, locals())

    def performance(
        self,
        *,
        account: str | None = None,
        signal: str | None = None,
        symbol: str | None = None,
        side: str | None = None,
        provenance: str | None = None,
        by_symbol: bool = False,
        as_of: Time | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> Performance:
        """Each signal's record over all the matching closed trades."""
        return self._call(beliefs.QUERY_PERFORMANCE, locals())

    def review(
        self,
        period: str = "day",
        *,
        date: str | None = None,
        previous: bool = False,
        account: str | None = None,
        timezone: str | None = None,
    ) -> Review:
        """The day, week or month that holds `date`, or else today, in review."""
        return self._call(reviews.QUERY_REVIEW, locals())

    def brief(self, *, account: str | None = None) -> Brief:
        """What to know before trading."""
        return self._call(reviews.QUERY_BRIEF, locals())

    def reflect(
        self,
        id: str,
        lesson: str | None = None,
        *,
        expected: str | None = None,
        matched: str | None = None,
        diverged: str | None = None,
        mistakes: Sequence[str] = (),
        account: str | None = None,
    ) -> Reflection:
        """Add a lesson to a closed trade. The next recall shows it."""
        return self._call(memory.REFLECT, locals())

    def reflections(
        self,
        id: str | None = None,
        *,
        account: str | None = None,
        symbol: str | None = None,
        signal: str | None = None,
        as_of: Time | None = None,
        limit: int = 20,
        offset: int = 0,
    ) -> list[Reflected]:
        """Closed trades with their reflections, the last to close first."""
        return list(self._call(memory.QUERY_REFLECTIONS, locals()).reflections)

    def annotate(
        self,
        decision: str,
        annotation: str | None = None,
        *,
        action: str | None = None,
        symbol: str | None = None,
        side: str | None = None,
        signal: str | None = None,
        confidence: Number | None = None,
        intent_id: str | None = None,
        trade_id: str | None = None,
        account: str | None = None,
    ) -> str:
        """Record a decision, such as to stay out, for later search. Returns its id."""
        return self._call(agent.ANNOTATE, locals()).id

    def state(self, *, account: str | None = None, as_of: Time | None = None) -> AgentState:
        """An account's confidence, risk appetite, drawdown, streaks and caps, and whether it should trade."""
        return self._call(agent.QUERY_STATE, locals())

    def context(self, *, account: str | None = None) -> WorkingContext:
        """What an account holds, has just done, is bound by and has noted."""
        return self._call(agent.QUERY_CONTEXT, locals())

    def set_note(self, name: str, text: str | None, *, account: str | None = None) -> None:
        """Keep a working note under a name. None drops it."""
        self._call(agent.SET_NOTE, locals())

    def size(
        self,
        *,
        signal: str,
        symbol: str | None = None,
        side: str | None = None,
        volatility: str | None = None,
        trend: str | None = None,
        entry_price: Number | None = None,
        stop_price: Number | None = None,
        leverage: Number | None = None,
        currency: str | None = None,
        account: str | None = None,
        as_of: Time | None = None,
    ) -> Size:
        """How much the evidence justifies risking, by fractional Kelly."""
        return self._call(sizing.SIZE, locals())

    def assess(
        self,
        *,
        symbol: str,
        signal: str,
        side: str | None = None,
        volatility: str | None = None,
        trend: str | None = None,
        atr: Number | None = None,
        stake: Number | None = None,
        quantity: Number | None = None,
        entry_price: Number | None = None,
        leverage: Number | None = None,
        currency: str | None = None,
        account: str | None = None,
    ) -> Assessment:
        """Weigh an entry factor by factor. It reserves nothing, so it is no leave to trade."""
        return self._call(sizing.ASSESS, locals())

    def create_plan(
        self,
        *,
        trigger: Mapping[str, Any],
        action: str,
        rationale: str,
        stake_factor: Number | None = None,
        priority: Number | None = None,
        days: Number | None = None,
        expires_at: Time | None = None,
        id: str | None = None,
        account: str | None = None,
        whole_book: bool = False,
    ) -> Plan:
        """Decide now to skip, reduce or be reminded of the entries that meet every condition of `trigger`."""
        return self._call(plans.CREATE_PLAN, locals())

    def cancel_plan(self, id: str, *, reason: str | None = None, account: str | None = None) -> Plan:
        """End a plan. An agent's token can cancel only its own."""
        return self._call(plans.CANCEL_PLAN, locals())

    def plans(
        self,
        *,
        account: str | None = None,
        ended: bool = False,
        as_of: Time | None = None,
        limit: int = 200,
        offset: int = 0,
    ) -> list[Plan]:
        """The active plans by priority, and with `ended` the others too."""
        return list(self._call(plans.QUERY_PLANS, locals()).plans)

    def check_plans(
        self,
        *,
        symbol: str | None = None,
        side: str | None = None,
        signal: str | None = None,
        volatility: str | None = None,
        trend: str | None = None,
        atr: Number | None = None,
        entry_price: Number | None = None,
        account: str | None = None,
        as_of: Time | None = None,
    ) -> CheckedPlans:
        """Which active plans apply to a situation, and which do not yet."""
        return self._call(plans.CHECK_PLANS, locals())
