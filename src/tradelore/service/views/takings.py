"""What the closed trades of a filter came to, in all and by day. Both read the whole book."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator

from tradelore.core.domain import validation as checked
from tradelore.core.domain.values import shown
from tradelore.core.memory.periods import parse_day
from tradelore.service.views.trades import TradeFilter
from tradelore.service.views.view import View
from tradelore.service.work import Work


def _parse_month(value: object) -> date:
    try:
        return parse_day(f"{value}-01")
    except ValueError:
        raise ValueError(f"{shown(value)} is not a month; write one like 2026-01") from None


class MonthRequest(TradeFilter):
    month: Annotated[date, BeforeValidator(_parse_month)] | None = None
    """The latest that has a trade, if none is given."""
    purse: checked.Label | None = None
    """A purse's name. If none has it, the first is taken."""


@dataclass(frozen=True, slots=True)
class Purse:
    """Money that may be added up: one currency, and either real or of one kind of simulation."""

    currency: str
    provenance: str

    @property
    def name(self) -> str:
        return f"{self.provenance} {self.currency}"


@dataclass(frozen=True, slots=True)
class Takings:
    trades: int
    wins: int
    net: Decimal


@dataclass(frozen=True, slots=True, kw_only=True)
class Total:
    purse: Purse
    takings: Takings
    mean_r: float | None
    trades_with_r: int
    profit_factor: float | None
    """None without a loss."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Totals:
    purses: tuple[Total, ...]
    """Real money first, then by number of trades."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Week:
    days: tuple[tuple[date, Takings] | None, ...]
    """From Monday, with None for a day of another month."""
    takings: Takings


@dataclass(frozen=True, slots=True, kw_only=True)
class Month:
    first_day: date
    purse: Purse
    weeks: tuple[Week, ...]
    takings: Takings
    largest: Decimal
    """The size of its largest day, whether won or lost."""
    earlier: date | None
    """A day in the nearest month before it that has a trade."""
    later: date | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Calendar:
    purses: tuple[Purse, ...]
    month: Month | None
    """None if no closed trade matches."""


def _totals(work: Work, request: TradeFilter) -> Totals:
    from tradelore.service.views.tallying import totals

    return totals(work, request)


def _calendar(work: Work, request: MonthRequest) -> Calendar:
    from tradelore.service.views.tallying import calendar

    return calendar(work, request)


TOTALS = View("trade_totals", TradeFilter, Totals, answer=_totals)
CALENDAR = View("trade_calendar", MonthRequest, Calendar, answer=_calendar)
