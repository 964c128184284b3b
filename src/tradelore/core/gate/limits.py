"""A policy's hard limits, and the facts that they need for one intent."""

from functools import cached_property
from typing import Annotated, Any, NamedTuple

from pydantic import Field, model_validator

from tradelore.core.domain.validation import Checked, Switch
from tradelore.core.gate.risk import Scope
from tradelore.core.gate.rules.adaptive_risk import AdaptiveRisk
from tradelore.core.gate.rules.cool_down import CoolDown
from tradelore.core.gate.rules.daily_loss import DailyLoss
from tradelore.core.gate.rules.drawdown import Drawdown
from tradelore.core.gate.rules.exposure import Exposure
from tradelore.core.gate.rules.limit import Limit, Reading, Situation
from tradelore.core.gate.rules.losing_streak import LosingStreak
from tradelore.core.gate.rules.open_positions import OpenPositions
from tradelore.core.gate.rules.stale_feed import StaleFeed

MAX_RESERVATION_SECONDS = 86_400
MAX_LIMITS = 200


class Gauge(NamedTuple):
    place: int
    """In `Limits.all`."""
    scope: Scope
    reading: Reading


class Limits(Checked):
    reservation_seconds: Annotated[int, Field(strict=True, ge=1, le=MAX_RESERVATION_SECONDS)] = 120
    confirm_reports: Switch = False
    open_positions: tuple[OpenPositions, ...] = ()
    exposure: tuple[Exposure, ...] = ()
    daily_loss: tuple[DailyLoss, ...] = ()
    drawdown: tuple[Drawdown, ...] = ()
    losing_streak: tuple[LosingStreak, ...] = ()
    cool_down: tuple[CoolDown, ...] = ()
    stale_feed: tuple[StaleFeed, ...] = ()
    adaptive_risk: tuple[AdaptiveRisk, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _one_or_several(cls, data: Any) -> Any:
        """TOML's `[limits.exposure]` and `[[limits.exposure]]` both do."""
        if not isinstance(data, dict):
            return data
        if sum(len(value) for value in data.values() if isinstance(value, list)) > MAX_LIMITS:
            raise ValueError(f'has more than {MAX_LIMITS} limits; use account = "*" for each account')
        return {name: [value] if isinstance(value, dict) else value for name, value in data.items()}

    @cached_property
    def all(self) -> tuple[Limit, ...]:
        """Logged facts point into this, so a new kind of limit goes at the end."""
        kinds = (getattr(self, name) for name in type(self).model_fields)
        return tuple(limit for kind in kinds if isinstance(kind, tuple) for limit in kind)

    @property
    def reserves(self) -> bool:
        return bool(self.open_positions or self.exposure)

    @property
    def needs_tracks(self) -> bool:
        return bool(self.drawdown or self.losing_streak or self.adaptive_risk)

    def gauges(self, situation: Situation, *, latching_only: bool = False) -> tuple[Gauge, ...]:
        limits = [
            (place, limit)
            for place, limit in enumerate(self.all)
            if limit.applies(situation) and (limit.latches or not latching_only)
        ]
        # An entry in a currency that no exposure limit covers keeps them all, and they refuse it.
        intent = situation.intent
        if any(isinstance(limit, Exposure) and limit.covers(intent) for _, limit in limits):
            limits = [each for each in limits if not isinstance(each[1], Exposure) or each[1].covers(intent)]
        return tuple(
            Gauge(place, scope, limit.read(scope, situation))
            for place, limit in limits
            for scope in limit.scopes(situation)
        )
