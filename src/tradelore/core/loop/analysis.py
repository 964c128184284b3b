"""What an analyst is shown, and what it may answer. No answer can ask for more than the run's own stake."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tradelore.core.domain.trade import Trade
from tradelore.core.domain.validation import Checked, Fraction
from tradelore.core.domain.values import parse_text
from tradelore.core.loop.signals import Signal
from tradelore.core.operations.memory import BaseRate

MAX_RATIONALE_CHARACTERS = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    signal: Signal
    base_rate: BaseRate
    """Every closed trade of this signal, side and symbol."""
    in_regime: BaseRate | None
    recalled: tuple[Trade, ...]
    """Picked to stand out. Of their texts, only `rationale` may be passed on, so that it can be erased."""


class Proposal(Checked):
    """An analyst's view of one signal."""

    bias: Literal["long", "short", "flat"]
    confidence: Fraction
    size_factor: Fraction
    rationale: Annotated[
        str,
        Field(strict=True, min_length=1, max_length=MAX_RATIONALE_CHARACTERS),
        AfterValidator(parse_text),
    ]


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt:
    """One question to a backend, for the log. Each text is one that `parse_text` admits."""

    analyst: str
    model: str | None
    prompt: str
    reply: str | None
    fault: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Analysis:
    analyst: str
    """Who proposed, or who failed to."""
    proposal: Proposal | None
    fault: str | None = None
    """Why there is no proposal, in our own words: no key, no address and nothing that a server said."""
    attempts: tuple[Attempt, ...] = ()
