"""Plans: what to do when an entry meets certain conditions. A skip or reduce plan binds the gate."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from tradelore.core.domain import validation as checked
from tradelore.core.domain.symbols import canonical_signal
from tradelore.core.domain.values import UNKNOWN, Side, Trend, Volatility, from_microseconds, to_microseconds
from tradelore.core.gate.outcomes import Aliases, symbol_of

MAX_STREAK = 50
STREAK_DAYS = 30

PlanAction = Literal["skip", "reduce", "remind"]
Hour = Annotated[int, Field(strict=True, ge=0, le=23)]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]

_WEEKDAYS: tuple[Weekday, ...] = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


class Circumstances(NamedTuple):
    """What a trigger is held against. None, or "unknown", is something that was not stated."""

    now: int
    losing_streak: int
    symbol: str | None = None
    side: Side | None = None
    signal: str | None = None
    volatility: Volatility = UNKNOWN
    trend: Trend = UNKNOWN
    atr: float | None = None
    price: Decimal | None = None


class Trigger(checked.Checked):
    """It holds when every condition given does. With none, it holds for every entry."""

    symbol: checked.Symbol | None = None
    side: checked.Side | None = None
    signal: checked.Label | None = None
    volatility: Literal["low", "mid", "high"] | None = None
    trend: Literal["up", "down", "flat"] | None = None
    min_atr: Annotated[checked.Number, Field(ge=0)] | None = None
    max_atr: Annotated[checked.Number, Field(ge=0)] | None = None
    min_price: checked.Amount | None = None
    max_price: checked.Amount | None = None
    min_losing_streak: Annotated[int, Field(strict=True, ge=1, le=MAX_STREAK)] | None = None
    """Of the account, among the trades that it closed in the last 30 days."""
    after: checked.Time | None = None
    weekdays: Annotated[tuple[Weekday, ...], Field(min_length=1, max_length=7)] | None = None
    hours: Annotated[tuple[Hour, ...], Field(min_length=1, max_length=24)] | None = None
    """In UTC, as are the weekdays."""

    @model_validator(mode="before")
    @classmethod
    def _no_blank_condition(cls, data: Any) -> Any:
        """Dropping one would widen the plan."""
        for name, value in data.items() if isinstance(data, dict) else ():
            if value is None and name in cls.model_fields:
                raise ValueError(f"{name} has no value; give one, or leave the condition out")
        return data

    @model_validator(mode="after")
    def _ranges_are_not_empty(self) -> Self:
        for name, least, most in (
            ("atr", self.min_atr, self.max_atr),
            ("price", self.min_price, self.max_price),
        ):
            if least is not None and most is not None and least > most:
                raise ValueError(f"min_{name} is above max_{name}, so the plan would never apply")
        return self

    def unstated(self, case: Circumstances, aliases: Aliases) -> tuple[str, ...] | None:
        """None if a condition fails. Otherwise what would have to be stated to tell: nothing, if it holds."""
        checks = list(self._checks(case, aliases))
        if any(holds is False for _, holds in checks):
            return None
        return tuple(name for name, holds in checks if holds is None)

    def in_words(self) -> str:
        conditions = self.model_dump(mode="json", exclude_none=True).items()
        said = (
            f"{name} {' or '.join(map(str, value)) if isinstance(value, list) else value}"
            for name, value in conditions
        )
        return ", ".join(said) or "every entry"

    def _checks(self, case: Circumstances, aliases: Aliases) -> Iterator[tuple[str, bool | None]]:
        if self.symbol:
            wanted = symbol_of(self.symbol, aliases)
            yield "symbol", symbol_of(case.symbol, aliases) == wanted if case.symbol else None
        if self.signal:
            wanted = canonical_signal(self.signal)
            yield "signal", canonical_signal(case.signal) == wanted if case.signal else None
        for name in ("side", "volatility", "trend"):
            if word := getattr(self, name):
                yield name, None if getattr(case, name) in (None, UNKNOWN) else getattr(case, name) == word
        for name, value, least, most in (
            ("atr", case.atr, self.min_atr, self.max_atr),
            ("entry_price", case.price, self.min_price, self.max_price),
        ):
            if least is not None or most is not None:
                yield name, None if value is None else _is_within(value, least, most)
        moment = from_microseconds(case.now)
        yield "time", self.after is None or case.now >= to_microseconds(self.after)
        yield "time", self.weekdays is None or _WEEKDAYS[moment.weekday()] in self.weekdays
        yield "time", self.hours is None or moment.hour in self.hours
        yield "losing_streak", case.losing_streak >= (self.min_losing_streak or 0)


def _is_within(value: float | Decimal, least: float | Decimal | None, most: float | Decimal | None) -> bool:
    return (least is None or value >= least) and (most is None or value <= most)


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """What to do when an entry meets a trigger, until the plan expires or is cancelled."""

    id: str
    account: str | None
    """None for the whole book."""
    trigger: Trigger
    action: PlanAction
    stake_factor: float
    """The most that the gate then allows: 0 to skip, and 1 for a reminder."""
    priority: float
    rationale: str | None
    status: Literal["active", "cancelled", "expired"]
    author: str
    created_at: datetime
    expires_at: datetime
    cancelled_at: datetime | None = None


class Binding(NamedTuple):
    """A skip or reduce plan that an entry has not ruled out."""

    id: str
    stake_factor: float
    expires_at: int
    unstated: tuple[str, ...]
    """What the entry left out that the trigger needs. Such a plan binds nothing."""
