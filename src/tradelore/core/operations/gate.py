"""Asking the gate, and reading what it has said."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, model_validator

from tradelore.core.domain import validation as checked
from tradelore.core.domain.trade import direction
from tradelore.core.domain.values import DEFAULT_ACCOUNT, UNKNOWN
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.limits import MAX_RESERVATION_SECONDS
from tradelore.core.gate.verdict import Verdict
from tradelore.core.operations.operation import READERS, Limit, Offset, Operation, Request


class Reasoning(Request):
    """Why an entry or an exit was decided on, and the market at the time."""

    volatility: checked.Volatility = UNKNOWN
    trend: checked.Trend = UNKNOWN
    confidence: checked.Confidence | None = None
    rationale: checked.Text | None = None
    context: checked.Text | None = None


class GateRequest(Reasoning):
    """May this entry go out, and at what size? The verdict is logged."""

    symbol: checked.Symbol
    side: checked.Side
    signal: checked.Label
    stake: checked.Positive
    intent_id: checked.Label | None = None
    account: checked.Label = DEFAULT_ACCOUNT
    currency: checked.Currency = UNKNOWN
    leverage: checked.Positive = Decimal(1)
    min_stake: checked.Positive | None = None
    """The least that the venue takes. Memory's cuts are raised to it; a hard limit never is."""
    adds_to: checked.Label | None = None
    """The id of the open trade that this would enlarge. An add takes no new slot."""
    reserve_seconds: Annotated[int, Field(ge=1, le=MAX_RESERVATION_SECONDS)] | None = None
    """Holds the entry's room for longer than the policy does, as a resting order needs."""
    atr: checked.Atr | None = None
    """The daily average true range, for plans and recall."""
    entry_price: checked.Positive | None = None
    stop_price: checked.Positive | None = None
    target_price: checked.Positive | None = None
    hold_seconds: Annotated[int, Field(ge=1, le=10**9)] | None = None
    fee_rate: Annotated[checked.Amount, Field(ge=-1, le=1)] | None = None

    @model_validator(mode="after")
    def _terms_agree(self) -> Self:
        if self.min_stake and self.min_stake > self.stake:
            raise ValueError(f"min_stake: {self.min_stake} is above the stake of {self.stake}")
        way = direction(self.side)
        for name, price, beyond in (
            ("stop_price", self.stop_price, -way),
            ("target_price", self.target_price, way),
        ):
            if price and self.entry_price and price.compare(self.entry_price) != beyond:
                raise ValueError(f"{name}: {price} is on the wrong side of the entry price for a {self.side}")
        return self


class VerdictsRequest(Request):
    """Logged intents with their verdicts, newest first."""

    intent_id: checked.Label | None = None
    as_of: checked.Time | None = None
    limit: Limit = 50
    offset: Offset = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """An entry decision as it was logged."""

    intent: Intent
    rationale: str | None
    context: str | None
    actor: str
    verdict: Verdict


@dataclass(frozen=True, slots=True)
class Decisions:
    decisions: tuple[Decision, ...]


GATE = Operation("gate", GateRequest, Verdict, writes=True, roles=("agent",))
QUERY_VERDICTS = Operation("query_verdicts", VerdictsRequest, Decisions, roles=READERS)
