"""What the decision loop has judged, and answering what it asks."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator

from tradelore.core.domain import validation as checked
from tradelore.core.domain.values import Provenance, one_of
from tradelore.core.loop.orders import Terms
from tradelore.core.loop.risk import Judgment, Ruled
from tradelore.core.loop.signals import Signal
from tradelore.core.operations.operation import READERS, Limit, Offset, Operation, Request

Answer = Literal["waiting", "granted", "rejected", "expired"]


class SignalsRequest(Request):
    """The signals that the loop has judged, newest first."""

    id: checked.Label | None = None
    """With it, the analyst's prompts and replies come too."""
    account: checked.Label | None = None
    symbol: checked.Symbol | None = None
    outcome: Annotated[Ruled, BeforeValidator(one_of(get_args(Ruled)))] | None = None
    as_of: checked.Time | None = None
    limit: Limit = 50
    offset: Offset = 0


class ApprovalsRequest(Request):
    """The signals that are waiting for a person, the most urgent first."""

    account: checked.Label | None = None


class AnswerRequest(Request):
    """Answer a signal that is waiting for a person. Repeating an answer changes nothing."""

    id: checked.Label
    digest: checked.Label | None = None
    """Of the terms that were shown. Any others are refused."""
    reason: checked.Text | None = None


class RunsRequest(Request):
    """Each run of the loop, with the results of its legs."""

    account: checked.Label | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Advice:
    """An analyst's proposal as it was logged."""

    bias: Literal["long", "short", "flat"]
    confidence: float
    size_factor: float
    rationale: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class LoggedAttempt:
    analyst: str
    model: str | None
    prompt: str | None
    reply: str | None
    fault: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Approval:
    answer: Answer
    question: str
    gate: str
    """What the gate would have said when it was asked."""
    digest: str
    expires_at: datetime
    answered_by: str | None
    reason: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Judged:
    """One signal, from its analysis to its orders. Its id also names its intent and its trades."""

    signal: Signal
    account: str
    provenance: Provenance
    judged_at: datetime
    analyst: str | None
    """None where none was asked."""
    proposal: Advice | None
    fault: str | None
    recalled: tuple[tuple[str, str], ...]
    """The account and id of each trade that the analyst was shown."""
    attempts: tuple[LoggedAttempt, ...]
    judgment: Judgment
    terms: Terms | None
    approval: Approval | None
    verdict_id: str | None
    orders: dict[str, Decimal]
    """The stake sent, by account."""


@dataclass(frozen=True, slots=True)
class Signals:
    signals: tuple[Judged, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class LegResult:
    account: str
    is_gated: bool
    closed_trades: int
    open_trades: int
    wins: int
    staked: Decimal
    net_pnl: Decimal


@dataclass(frozen=True, slots=True, kw_only=True)
class RunResult:
    account: str
    provenance: Provenance
    currency: str
    capital: Decimal
    started_at: datetime
    drawdown_percent: Decimal
    """Of closed trades, now."""
    max_drawdown_percent: Decimal
    outcomes: dict[str, int]
    legs: tuple[LegResult, ...]


@dataclass(frozen=True, slots=True)
class Runs:
    runs: tuple[RunResult, ...]


QUERY_SIGNALS = Operation("query_signals", SignalsRequest, Signals, roles=READERS)
QUERY_APPROVALS = Operation("query_approvals", ApprovalsRequest, Signals, roles=READERS)
APPROVE = Operation("approve", AnswerRequest, Judged, writes=True)
REJECT = Operation("reject", AnswerRequest, Judged, writes=True)
QUERY_RUNS = Operation("query_runs", RunsRequest, Runs, roles=READERS)
