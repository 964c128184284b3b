"""A leg whose orders go to a bot. The loop watches stop, target and time, and tells it to exit."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial

from tradelore.core.domain.errors import BrokerError, InputError
from tradelore.core.domain.values import Provenance
from tradelore.core.domain.wording import money
from tradelore.core.loop.orders import Holding
from tradelore.core.loop.risk import Obstacle
from tradelore.service.loop.legs import Held, Leg, Say
from tradelore.service.loop.ports import Engine, EngineFacts, RefusedError

_POLL = timedelta(seconds=2)
_MIRROR_REST = timedelta(seconds=30)
"""A mirror that hangs must not hold up the other leg's exits at every step."""
_IN_FLIGHT = timedelta(minutes=2)
"""For how long an order that the bot does not show may still be on its way."""
_ROUNDING = Decimal("1.01")


class BotLeg(Leg):
    def __init__(
        self, account: str, provenance: Provenance, say: Say, engine: Engine, facts: EngineFacts
    ) -> None:
        super().__init__(account, provenance, say)
        self._engine = engine
        self._facts = facts
        self._fault: str | None = None
        self._next_look: datetime | None = None
        self._is_halted = False
        """As the bot was last told."""

    def obstacle(self) -> Obstacle | None:
        return Obstacle("engine", "engine_down", self._fault) if self._fault else super().obstacle()

    def own_trades(self, since: datetime) -> int | None:
        with suppress(BrokerError):
            return self._engine.own_trades(since)
        return None

    def send(self, held: Held) -> None:
        """Never twice. Whether an order that got no answer arrived is learnt from the bot."""
        try:
            if self._engine.facts() != self._facts:
                raise InputError("the bot's dry-run setting or currency has changed since the loop started")
        except (BrokerError, InputError) as error:
            held.failure = "rejected", str(error)
            return
        try:
            self._engine.enter(held.order)
        except RefusedError as error:
            held.failure = "rejected", str(error)
        except BrokerError as error:
            self._failed(error)
        self._next_look = None

    def tend(self, now: datetime, *, is_halted: bool) -> None:
        if self._next_look and now < self._next_look:
            return
        self._next_look = now + _POLL
        faults = [self._tried(partial(self._exit_if_due, each, now)) for each in self.held.values()]
        faults += [self._tried(lambda: self._obey(is_halted)), self._tried(lambda: self._look(now))]
        if fault := next(filter(None, faults), None):
            self._failed(fault)
            self._next_look = now + (_MIRROR_REST if self.provenance == "shadow" else _POLL)
        elif self._fault:
            self._fault = None
            self._say("engine", f"The bot of {self.account} answers again.")

    def _priced(self, held: Held, at: datetime, price: Decimal, *, is_tick: bool) -> None:
        """The bot finds its own prices."""

    def _leave(self, held: Held, cause: str, at: datetime, price: Decimal) -> None:
        if held.leaving is None:
            held.leaving, self._next_look = (cause, at), None

    def _exit_if_due(self, held: Held, now: datetime) -> None:
        if held.leaving is None and held.due_at and now >= held.due_at:
            held.leaving = "time", now
        if held.leaving and held.entry and not held.is_over:
            self._engine.exit(held.order)

    def _obey(self, is_halted: bool) -> None:
        if is_halted != self._is_halted:
            (self._engine.halt if is_halted else self._engine.resume)()
            self._is_halted = is_halted
            self._say(
                "engine", f"The bot of {self.account} {'is paused' if is_halted else 'may enter again'}."
            )

    def _look(self, now: datetime) -> None:
        active = [each for each in self.held.values() if not each.is_over]
        if active:
            holdings = self._engine.holdings([each.order for each in active])
            for held in active:
                self._update(held, holdings[held.order.id], now)
        elif self._fault:
            self._engine.facts()

    def _update(self, held: Held, holding: Holding, now: datetime) -> None:
        if holding.entry and held.entry is None:
            held.entry, terms = holding.entry, held.order.terms
            if holding.entry.stake > terms.stake * _ROUNDING:
                stakes = (
                    money(each, terms.currency, signed=False) for each in (held.entry.stake, terms.stake)
                )
                self._say("engine", "The bot staked {} where {} was approved; closing it.".format(*stakes))
                held.leaving, self._next_look = ("larger than approved", now), None
        if holding.outcome and held.entry:
            held.outcome = (
                replace(holding.outcome, cause=held.leaving[0]) if held.leaving else holding.outcome
            )
        elif holding.state == "gone" and held.entry:
            held.failure = (
                "error",
                "the bot has lost its trade, which stays open in the book until you close it",
            )
        elif holding.state == "gone" and now - held.order.placed_at > _IN_FLIGHT:
            held.failure = "cancelled", "the bot has no such order"

    def _tried(self, call: Callable[[], None]) -> Exception | None:
        try:
            call()
        except (BrokerError, InputError) as error:
            return error
        return None

    def _failed(self, error: Exception) -> None:
        if self._fault is None:
            self._say("engine", f"No entries in {self.account} for now: {error}.")
        self._fault = str(error)
