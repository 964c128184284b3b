"""Asking the gate, and reading what it knows and has said."""

from dataclasses import dataclass
from decimal import Decimal

from tradelore.core.domain import validation as checked
from tradelore.core.domain.trade import Trade
from tradelore.core.domain.values import DEFAULT_ACCOUNT, UNKNOWN
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.verdict import Verdict
from tradelore.core.operations.operation import Limit, Offset, Operation, Request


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


class RecallRequest(Request):
    """What happened in this setup, worst first."""

    symbol: checked.Symbol
    signal: checked.Label
    side: checked.Side | None = None
    volatility: checked.Volatility | None = None
    as_of: checked.Time | None = None
    limit: Limit = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Recall:
    """The figures cover every closed trade of the setup; `trades` holds only the worst."""

    summary: str
    closed_trades: int
    losses: int
    net_pnl: dict[str, Decimal]
    trades: tuple[Trade, ...]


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


GATE = Operation("gate", GateRequest, Verdict, writes=True)
RECALL = Operation("recall", RecallRequest, Recall)
QUERY_VERDICTS = Operation("query_verdicts", VerdictsRequest, Decisions)
