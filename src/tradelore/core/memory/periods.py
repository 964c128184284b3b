"""Days, weeks and months in a time zone. A week begins on Monday."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from tradelore.core.domain.values import parse_time, parse_zone, shown, to_microseconds

Span = Literal["day", "week", "month"]

_ONE_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class Period:
    span: Span
    first_day: str
    last_day: str
    timezone: str
    since: datetime
    until: datetime
    """Its end, which is not part of it, or now while it is running."""
    is_over: bool


def parse_day(value: object) -> date:
    try:
        day = value if type(value) is date else date.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"{shown(value)} is not a date; write one like 2026-01-05") from None
    parse_time(day.isoformat())
    return day


def day_of(moment: datetime, timezone: str) -> date:
    return moment.astimezone(parse_zone(timezone)).date()


def _midnight(day: date, timezone: str) -> datetime:
    return datetime.combine(day, time(), parse_zone(timezone)).astimezone(UTC)


def period_around(day: date, span: Span, timezone: str, now: datetime) -> Period:
    if span == "month":
        first = day.replace(day=1)
        following = (first + 31 * _ONE_DAY).replace(day=1)
    else:
        first = day - day.weekday() * _ONE_DAY if span == "week" else day
        following = first + (7 if span == "week" else 1) * _ONE_DAY
    end = _midnight(following, timezone)
    return Period(
        span=span,
        first_day=first.isoformat(),
        last_day=(following - _ONE_DAY).isoformat(),
        timezone=timezone,
        since=_midnight(first, timezone),
        until=min(end, now),
        is_over=end <= now,
    )


def period_before(period: Period, now: datetime) -> Period:
    return period_around(date.fromisoformat(period.first_day) - _ONE_DAY, period.span, period.timezone, now)


def day_starts(period: Period) -> dict[int, str]:
    """Each of its days, by its first microsecond."""
    first, last = map(date.fromisoformat, (period.first_day, period.last_day))
    days = (first + number * _ONE_DAY for number in range((last - first).days + 1))
    return {to_microseconds(_midnight(day, period.timezone)): day.isoformat() for day in days}


def bounds(period: Period) -> tuple[int, int]:
    """Its first and last microsecond."""
    return to_microseconds(period.since), to_microseconds(period.until) - period.is_over
