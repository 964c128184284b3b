"""Recalling episodes, and reflecting on them."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from tradelore.core.domain import validation as checked
from tradelore.core.domain.trade import Trade
from tradelore.core.domain.values import DEFAULT_ACCOUNT, UNKNOWN, Trend, Volatility, one_of
from tradelore.core.memory.reflection import Mistake, Reflection
from tradelore.core.operations.operation import READERS, Limit, Offset, Operation, Request
from tradelore.core.operations.trades import OnTrade

Order = Literal["relevance", "losses_first", "worst"]


class RecallRequest(Request):
    """What happened last time? Symbol, signal and side filter exactly; the market's state only ranks."""

    symbol: checked.Symbol | None = None
    signal: checked.Label | None = None
    side: checked.Side | None = None
    volatility: checked.Volatility = UNKNOWN
    trend: checked.Trend = UNKNOWN
    atr: checked.Atr | None = None
    context: checked.Text | None = None
    """The market now, in words."""
    same_regime: bool = False
    """Leave out the episodes of other regimes, which are otherwise only demoted."""
    order: Annotated[Order, BeforeValidator(one_of(get_args(Order)))] = "relevance"
    account: checked.Label = DEFAULT_ACCOUNT
    """Whose state colours the ranking. The memory is the whole book's."""
    as_of: checked.Time | None = None
    limit: Limit = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class BaseRate:
    """Every matching closed trade, unweighted."""

    closed_trades: int
    wins: int
    losses: int
    win_rate: float | None
    mean_r: float | None
    """None unless every trade has R."""
    net_pnl: dict[str, Decimal]


@dataclass(frozen=True, slots=True)
class Factors:
    outcome: float
    similarity: float
    recency: float
    confidence: float
    affect: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Episode:
    """A recalled trade. Its score is the product of its factors."""

    trade: Trade
    score: float
    factors: Factors
    other_regime: bool
    reflection: Reflection


@dataclass(frozen=True, slots=True, kw_only=True)
class Recall:
    """The episodes are picked to stand out, so judge a setup by its base rate."""

    summary: str
    base_rate: BaseRate
    in_regime: BaseRate | None
    """None without a regime."""
    volatility: Volatility
    trend: Trend
    """As given, or else by the stored candles."""
    episodes: tuple[Episode, ...]


class ReflectRequest(OnTrade):
    """Add a lesson to a closed trade. Nothing is replaced, and repeating one changes nothing."""

    lesson: checked.Text | None = None
    expected: checked.Text | None = None
    matched: checked.Text | None = None
    diverged: checked.Text | None = None
    mistakes: Annotated[
        tuple[Annotated[Mistake, BeforeValidator(one_of(get_args(Mistake)))], ...], Field(max_length=20)
    ] = ()

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.lesson or self.expected or self.matched or self.diverged or self.mistakes):
            raise ValueError("lesson: is required, or else one of expected, matched, diverged and mistakes")
        return self


class ReflectionsRequest(Request):
    """Closed trades with their reflections, the last to close first."""

    id: checked.Label | None = None
    account: checked.Label | None = None
    symbol: checked.Symbol | None = None
    signal: checked.Label | None = None
    as_of: checked.Time | None = None
    limit: Limit = 20
    offset: Offset = 0


@dataclass(frozen=True, slots=True)
class Reflected:
    trade: Trade
    reflection: Reflection


@dataclass(frozen=True, slots=True)
class Reflections:
    reflections: tuple[Reflected, ...]


RECALL = Operation("recall", RecallRequest, Recall, roles=READERS)
REFLECT = Operation("reflect", ReflectRequest, Reflection, writes=True, roles=("agent",))
QUERY_REFLECTIONS = Operation("query_reflections", ReflectionsRequest, Reflections, roles=READERS)
