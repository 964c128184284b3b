"""What a search leaves in the book. Times are microseconds, and a strategy is its wire form."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from tradelore.core.domain.validation import Checked, Number

Origin = Literal["grammar", "model", "mutation", "memory", "retry"]
Fate = Literal["few_trades", "loses", "drift", "luck", "outranked", "unconfirmed", "failed", "graduated"]
Rules = dict[str, Any]

MIN_TRADES = 30
MIN_HELD_OUT_TRADES = 10
MIN_DEFLATED_SHARPE = 0.8
MAX_FINALISTS = 3
FALSE_GRADUATION = 0.05
"""The chance that any of a run's finalists passes the held-out period without an edge."""

FATES: dict[Fate, str] = {
    "few_trades": f"made fewer than {MIN_TRADES} trades",
    "loses": "lost money after fees",
    "drift": "earned no more than the market's drift",
    "luck": "did no better than the luckiest of that many trials might",
    "outranked": "passed, but others did better",
    "unconfirmed": "passed, and waits for unseen bars",
    "failed": "was not confirmed by the held-out period",
    "graduated": "was confirmed by the held-out period",
}


class Terms(Checked):
    """With the candles and the book, they decide a run."""

    seed: Annotated[int, Field(ge=0, le=10**9)] = 0
    generations: Annotated[int, Field(ge=1, le=1000)] = 8
    population: Annotated[int, Field(ge=1, le=2000)] = 60
    held_out: Annotated[Number, Field(ge=0.1, le=0.5)] = 0.3
    fee_rate: Annotated[Number, Field(ge=0, le=0.05)] = 0.0005
    uses_model: bool = False
    confirms: bool = True
    """Whether it may spend the held-out period."""


@dataclass(frozen=True, slots=True)
class Score:
    """The moments are those of each bar's return, less what the market's drift gave."""

    trades: int
    net_return: float
    """The sum of the trades' returns."""
    sharpe: float
    skew: float
    kurtosis: float
    periods: float
    """How many independent bars the span is worth."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    id: str
    generation: int
    origin: Origin
    strategy: Rules
    score: Score
    fate: Fate | None
    """None while the run may still choose it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    id: str
    number: int
    """Its place among the runs on its market."""
    symbol: str
    seconds: int
    terms: dict[str, Any]
    digest: str
    """Of the candles."""
    first_at: int
    split_at: int
    """Training ends here, and the held-out period begins."""
    end_at: int
    training_bars: int
    held_out_bars: int
    obstacle: str | None
    """Why nothing can graduate."""
    parents: tuple[Rules, ...]
    """Earlier runs' graduates and near misses."""
    retries: tuple[Rules, ...]
    """What earlier runs had no unseen bars to confirm."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Finalist:
    id: str
    deflated_sharpe: float
    held_out: Score | None = None
    p_value: float | None = None
    """On the held-out period, multiplied by the number of finalists."""
    graduate_id: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice:
    market_trials: int
    """Of every run on the market, which the Sharpe ratios were deflated by."""
    finalists: tuple[Finalist, ...]
    outranked: tuple[str, ...]
    obstacle: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    """A run as it stands."""

    plan: Plan
    started_at: int
    generations: int
    trials: int
    choice: Choice | None
    has_spent: bool
    """Whether it has used its held-out period."""
    finished_at: int | None
