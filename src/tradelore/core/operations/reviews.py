"""Reviews of a day, a week or a month, and the brief before the market opens."""

import datetime as calendar
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Annotated, get_args

from pydantic import BeforeValidator

from tradelore.core.domain import validation as checked
from tradelore.core.domain.values import DEFAULT_ACCOUNT, Side, one_of
from tradelore.core.memory.periods import Period, Span, parse_day
from tradelore.core.memory.reflection import Lesson, Mistake
from tradelore.core.operations.agent import AgentState, WorkingContext
from tradelore.core.operations.beliefs import Belief, Finding
from tradelore.core.operations.limits import LimitUse
from tradelore.core.operations.operation import READERS, Operation, Request


class ReviewRequest(Request):
    """A day, week or month in review: P&L, positions, risk, verdicts, recurring mistakes and lessons."""

    period: Annotated[Span, BeforeValidator(one_of(get_args(Span)))] = "day"
    date: Annotated[calendar.date, BeforeValidator(parse_day)] | None = None
    """Any day of the period. Without it, today."""
    previous: bool = False
    """Take the period before that one."""
    account: checked.Label | None = None
    """Without it, the whole book."""
    timezone: checked.ZoneName | None = None
    """Without it, the account's. The book's is the one that its accounts share, or else UTC."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Tally:
    """Closed trades in one currency, either real or simulated."""

    currency: str
    simulated: bool
    closed_trades: int
    wins: int
    losses: int
    net_pnl: Decimal


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(Tally):
    fees: Decimal | None
    """None unless every trade states its fees."""
    max_drawdown: Decimal
    """The deepest fall of the period's own running result."""
    longest_losing_streak: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Share(Tally):
    name: str
    """Of the signal, the symbol or the day."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Breakdown:
    """Of too many rows, the best and the worst are kept."""

    rows: tuple[Share, ...]
    left_out: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    id: str
    account: str
    symbol: str
    side: Side
    signal: str
    closed_at: datetime
    pnl: Decimal
    pnl_r: float | None
    currency: str
    simulated: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Held:
    """An open position, as it stood at the end of the period."""

    id: str
    account: str
    symbol: str
    side: Side
    signal: str
    opened_at: datetime | None
    quantity: Decimal | None
    """What was still open."""
    entry_price: Decimal | None
    stop_price: Decimal | None
    realised: Decimal | None
    """By partial exits. It is in no total until the trade closes."""
    currency: str
    simulated: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Recurrence:
    """A mistake that the figures of closed trades show, or that their lessons admit."""

    mistake: Mistake
    advice: str
    trades: int
    trades_before: int
    """In the period before."""
    recurring: bool
    """It happened more than once, counting the period before."""
    results: tuple[Tally, ...]
    """Of the trades that had it."""
    examples: tuple[Example, ...]
    """The worst."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Learned:
    account: str
    trade_id: str
    lesson: Lesson


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdicts:
    allowed: int
    resized: int
    blocked: int
    reasons: dict[str, int]
    """On how many verdicts each code cut or refused the stake, the commonest first."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Stoppage:
    """A halt that was in force at some time in the period."""

    account: str | None
    rule: str | None
    reason: str | None
    since: datetime
    lifted_at: datetime | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    """A trade counts whole in the period in which it closed. Shadows and invalidated trades are left out."""

    account: str | None
    period: Period
    summary: tuple[str, ...]
    """Sentences that hold names, but no stored free text."""
    closed_trades: int
    net_pnl: dict[str, Decimal]
    """By currency, simulated trades included, as in `stats`."""
    results: tuple[Result, ...]
    """Real before simulated, and the busiest first."""
    previous: tuple[Result, ...]
    """Of the whole period before."""
    by_signal: Breakdown
    by_symbol: Breakdown
    by_day: Breakdown
    best: tuple[Example, ...]
    worst: tuple[Example, ...]
    open_trades: int
    positions: tuple[Held, ...]
    """The newest."""
    states: tuple[AgentState, ...]
    """Of the busiest accounts, at its end."""
    limits: tuple[LimitUse, ...] | None
    """None for a period that is over, since their use is known only for now."""
    simulated: dict[str, str]
    """Of the accounts in its states and limits, those that are "simulated" or "partly simulated"."""
    times_halted: int
    halts: tuple[Stoppage, ...]
    """The newest."""
    verdicts: Verdicts
    mistakes: tuple[Recurrence, ...]
    lessons_written: int
    lessons: tuple[Learned, ...]
    """The newest."""
    last_traded: Period | None
    """If no trade closed in it, the last period before it in which one did."""
    notes: tuple[str, ...]


class BriefRequest(Request):
    """What to know before trading: advice, positions, limits, plans, lessons, and setups to be wary of."""

    account: checked.Label = DEFAULT_ACCOUNT


@dataclass(frozen=True, slots=True, kw_only=True)
class Brief:
    """An account's working context, with the little of its memory that matters most."""

    account: str
    today: Period
    summary: tuple[str, ...]
    """Sentences that hold names, but no stored free text."""
    context: WorkingContext
    simulated: dict[str, str]
    """As in a review."""
    last_day: Period | None
    """The last day on which a trade closed."""
    last_results: tuple[Result, ...]
    mistakes: tuple[Recurrence, ...]
    """Those that recurred in the 30 days up to then, counting the 30 before."""
    lessons: tuple[Learned, ...]
    """The newest."""
    beliefs: str
    """How many setups stand each way, and how many might by chance."""
    distrusted: tuple[Belief, ...]
    trusted: tuple[Belief, ...]
    drifting: tuple[Belief, ...]
    """Beliefs are the whole book's, and these are the most telling of each kind."""
    habits: tuple[Finding, ...]
    """Those that are flagged."""
    notes: tuple[str, ...]


QUERY_REVIEW = Operation("query_review", ReviewRequest, Review, roles=READERS)
QUERY_BRIEF = Operation("query_brief", BriefRequest, Brief, roles=READERS)
