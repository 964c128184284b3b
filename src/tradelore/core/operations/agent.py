"""An agent's state, working context and notes. An agent is known by the account that it trades."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from tradelore.core.domain import validation as checked
from tradelore.core.domain.fills import Fill
from tradelore.core.domain.trade import Trade
from tradelore.core.domain.values import DEFAULT_ACCOUNT, Trend, Volatility
from tradelore.core.gate.plans import Plan
from tradelore.core.gate.stance import Stance
from tradelore.core.operations.limits import Status
from tradelore.core.operations.operation import READERS, Done, Operation, Request

MAX_NOTES = 50

Advice = Literal["normal", "reduce_size", "stop_trading"]


class StateRequest(Request):
    """How the account stands, and whether it should trade."""

    account: checked.Label = DEFAULT_ACCOUNT
    as_of: checked.Time | None = None
    """An earlier state comes from the results alone, without the halts and limits of that time."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Equity:
    """Deposits plus closed trades. All but the drawdown in money is unknown until the first deposit."""

    currency: str
    equity: Decimal | None
    peak: Decimal | None
    drawdown: Decimal
    drawdown_percent: Decimal | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Caps:
    """The operator's ceilings, scaled down by the stance."""

    leverage: Decimal | None
    drawdown_percent: Decimal
    kelly_fraction: float
    bind_the_gate: bool
    """Whether the policy has an adaptive_risk limit. Without one, these are advice."""


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentState:
    """An account's affective state, from its real results."""

    account: str
    advice: Advice
    reasons: tuple[str, ...]
    stance: Stance
    confidence: float
    """The recent share of wins, from 0 to 1. It starts at 0.5."""
    risk_appetite: float
    """From 1, at ease, to 0."""
    winning_streak: int
    losing_streak: int
    drawdown_percent: Decimal | None
    """In the currency where it is deepest."""
    equity: tuple[Equity, ...]
    caps: Caps


class ContextRequest(Request):
    """All that an agent needs to carry on after a restart."""

    account: checked.Label = DEFAULT_ACCOUNT


@dataclass(frozen=True, slots=True, kw_only=True)
class Note:
    name: str
    text: str | None
    """None once it has been erased."""
    written_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class MarketState:
    symbol: str
    volatility: Volatility
    trend: Trend
    source: Literal["candles", "last trade"]
    at: datetime | None


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkingContext:
    """What an agent holds, has just done, is bound by and has noted."""

    state: AgentState
    open_trades: int
    positions: tuple[Trade, ...]
    """The newest 50."""
    recent_trades: tuple[Trade, ...]
    recent_fills: tuple[Fill, ...]
    regimes: tuple[MarketState, ...]
    constraints: Status
    plans: tuple[Plan, ...]
    notes: tuple[Note, ...]


class SetNote(Request):
    """Keep a working note under a name, in place of any before it. Without a text, drop it."""

    name: checked.Label
    text: checked.Text | None = None
    account: checked.Label = DEFAULT_ACCOUNT


class Annotate(Request):
    """Record a decision, such as to stay out, for later search. It binds nothing and is no evidence."""

    decision: checked.Text
    """In words, or as JSON."""
    annotation: checked.Text | None = None
    action: checked.Label | None = None
    symbol: checked.Symbol | None = None
    side: checked.Side | None = None
    signal: checked.Label | None = None
    confidence: checked.Confidence | None = None
    intent_id: checked.Label | None = None
    trade_id: checked.Label | None = None
    account: checked.Label = DEFAULT_ACCOUNT


@dataclass(frozen=True, slots=True)
class Annotation:
    id: str


QUERY_STATE = Operation("query_state", StateRequest, AgentState, roles=READERS)
QUERY_CONTEXT = Operation("query_context", ContextRequest, WorkingContext, roles=READERS)
SET_NOTE = Operation("set_note", SetNote, Done, writes=True, roles=("agent",))
ANNOTATE = Operation("annotate", Annotate, Annotation, writes=True, roles=("agent",))
