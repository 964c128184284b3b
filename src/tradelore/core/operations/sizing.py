"""Advice on an entry before the gate is asked. None of it is logged, and it takes no reservation or probe."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, Self

from pydantic import model_validator

from tradelore.core.domain import validation as checked
from tradelore.core.domain.values import DEFAULT_ACCOUNT, UNKNOWN, Side, Trend, Volatility
from tradelore.core.gate.stance import Stance
from tradelore.core.gate.verdict import Reason
from tradelore.core.operations.agent import AgentState
from tradelore.core.operations.memory import BaseRate
from tradelore.core.operations.operation import READERS, Operation, Request


class _Entry(Request):
    signal: checked.Label
    side: checked.Side | None = None
    volatility: checked.Volatility = UNKNOWN
    trend: checked.Trend = UNKNOWN
    account: checked.Label = DEFAULT_ACCOUNT
    currency: checked.Currency = UNKNOWN
    leverage: checked.Positive = Decimal(1)
    entry_price: checked.Positive | None = None


class SizeRequest(_Entry):
    """How much does the evidence justify risking? Each of symbol, side and regime narrows the evidence."""

    symbol: checked.Symbol | None = None
    stop_price: checked.Positive | None = None
    as_of: checked.Time | None = None

    @model_validator(mode="after")
    def _stop_has_a_distance(self) -> Self:
        if self.stop_price and self.entry_price in (None, self.stop_price):
            raise ValueError("stop_price: needs an entry_price that differs from it")
        return self


@dataclass(frozen=True, slots=True, kw_only=True)
class Size:
    """Fractional Kelly. It is advice: the gate still has the last word."""

    summary: str
    trades: int
    unit: Literal["R", "average loss"]
    mean_result: float | None
    lower_bound: float | None
    full_kelly: float
    """After shrinking."""
    kelly_fraction: float
    risk_fraction: float
    """The share of equity to lose on a result of -1."""
    limited_by: str
    """One of kelly, drawdown, leverage and stop."""
    currency: str
    risk_amount: Decimal | None
    """None while equity is unknown."""
    stake: Decimal | None
    """None also where neither a stop nor past losses tell what a loss costs."""
    leverage: Decimal
    stance: Stance


class AssessRequest(_Entry):
    """How well founded is this entry? Without a side, the gate's answer is that of the tighter one."""

    symbol: checked.Symbol
    atr: checked.Atr | None = None
    stake: checked.Positive | None = None
    quantity: checked.Positive | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Preview:
    """What the gate would say. A probe shows as a block, since only a real verdict can spend one."""

    side: Side
    stake_factor: float
    rationale: str
    reasons: tuple[Reason, ...]
    notes: tuple[str, ...]
    volatility: Volatility
    trend: Trend


@dataclass(frozen=True, slots=True)
class Factor:
    score: float
    """From 0, bad, to 1. It is 0.5 where nothing is known."""
    cap: float
    """The share of the size that this factor allows."""
    detail: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Assessment:
    """`stake_factor` is the smallest cap, so it never exceeds what the gate would allow."""

    stake_factor: float
    summary: str
    factors: dict[str, Factor]
    """gate, sample, record, regime, streak, drawdown and size."""
    gate: Preview
    base_rate: BaseRate
    trades_in_regime: int | None
    state: AgentState


SIZE = Operation("size", SizeRequest, Size, roles=READERS)
ASSESS = Operation("assess", AssessRequest, Assessment, roles=READERS)
