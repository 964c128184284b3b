"""How a run trades, and the limits that govern it."""

from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, model_validator

from tradelore.core.domain import validation as checked
from tradelore.core.domain.validation import Checked, Count, Fraction, Switch
from tradelore.core.domain.values import UNKNOWN

_Bars = Annotated[int, Field(strict=True, ge=0, le=10_000)]
_Atrs = Annotated[float, Field(strict=True, gt=0, le=100)]
_Seconds = Annotated[float, Field(strict=True, gt=0, le=7 * 86_400)]


class TradeSettings(Checked):
    stake: checked.Positive = Decimal(1000)
    """The most that any entry commits."""
    risk: checked.Positive | None = None
    """The most that its stop may lose, which cuts the stake where the stop is far."""
    stop_atrs: _Atrs = 2.0
    target_atrs: Annotated[float, Field(strict=True, ge=0, le=100)] = 3.0
    hold_bars: _Bars = 30
    fee_rate: Annotated[checked.Amount, Field(ge=0, le=Decimal("0.1"))] = Decimal("0.0005")
    shorts: Switch = True


class GuardSettings(Checked):
    min_strength: Fraction = 0.2
    cool_down_bars: _Bars = 3
    min_hold_bars: _Bars = 6
    gap_bars: _Bars = 3
    max_bar_age_seconds: _Seconds = 120
    max_tick_age_seconds: _Seconds = 30
    max_drift_atrs: _Atrs = 0.5


class RiskSettings(Checked):
    max_drawdown_percent: Annotated[checked.Positive, Field(le=100)] = Decimal(20)
    max_positions: Count = 5
    min_confidence: Fraction = 0.3
    ask_below_confidence: Fraction = 0.5
    ask_above_confidence: Fraction = 1.0
    ask_above_stake: Annotated[checked.Amount, Field(ge=0)] | None = None
    approval_seconds: _Seconds = 300

    @model_validator(mode="after")
    def _band_is_open(self) -> Self:
        if self.ask_below_confidence > self.ask_above_confidence:
            raise ValueError("ask_below_confidence is above ask_above_confidence; swap them")
        return self


class RunSettings(Checked):
    account: Annotated[checked.Label, Field(max_length=100)] = "loop"
    currency: checked.Currency = UNKNOWN
    capital: checked.Positive = Decimal(10_000)
    trade: TradeSettings = Field(default_factory=TradeSettings)
    guards: GuardSettings = Field(default_factory=GuardSettings)
    risk: RiskSettings = Field(default_factory=RiskSettings)

    @model_validator(mode="after")
    def _stake_fits(self) -> Self:
        if self.trade.stake > self.capital:
            raise ValueError(f"trade.stake: {self.trade.stake} is above the capital of {self.capital}")
        return self
