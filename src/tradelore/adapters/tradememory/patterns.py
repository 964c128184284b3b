"""tradememory-protocol's patterns as strategies, and back.

A condition may also have our `bars`, and a pattern our `expires_at`, so that nothing is lost on the way.
"""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, model_validator

from tradelore.adapters.tradememory.words import REGIMES, regime_of
from tradelore.core.domain import validation as checked
from tradelore.core.domain.values import shown
from tradelore.core.market.shadow import MAX_BARS
from tradelore.core.research.backtest.strategy import MAX_CONDITIONS, Atrs, Condition, Strategy

_ITS_EXITS = {
    "stop_atrs": "stop_loss_atr",
    "target_atrs": "take_profit_atr",
    "trail_atrs": "trailing_stop_atr",
    "hold_bars": "max_holding_bars",
}
_VOLATILITIES = {"normal": "mid"}
_IN_PRICE = ("price", "atr_d1", "atr_h4", "atr_h1", "trend_12h", "trend_24h")
_VALIDITY = {
    "regime": ("regime", "eq"),
    "volatility_regime": ("volatility_regime", "eq"),
    "session": ("session", "eq"),
    "min_atr_d1": ("atr_d1", "gte"),
    "max_atr_d1": ("atr_d1", "lte"),
    "min_trend_12h_pct": ("trend_12h_pct", "gte"),
    "max_trend_12h_pct": ("trend_12h_pct", "lte"),
}
_BOOKKEEPING = ("confidence", "sample_count", "source", "created_at")


class _Condition(Condition):
    @model_validator(mode="before")
    @classmethod
    def _in_our_words(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        field, value = data.get("field"), data.get("value")
        if field in _IN_PRICE:
            raise ValueError(
                f"{field} depends on the price's scale; use atr_percentile, momentum or a _pct field"
            )
        if field not in ("regime", "volatility_regime"):
            return data
        words = list(map(str, value)) if isinstance(value, list) else [str(value)]
        if field == "regime":
            field, words = _regimes(words)
        else:
            field, words = "volatility", [_VOLATILITIES.get(word, word) for word in words]
        return data | {"field": field, "value": words if isinstance(value, list) else words[0]}


def _regimes(words: list[str]) -> tuple[str, list[str]]:
    if unknown := [word for word in words if not regime_of(word)]:
        raise ValueError(f"{shown(unknown[0])} is not one of {', '.join(REGIMES)}")
    pairs = [pair for word in words for pair in regime_of(word).items()]
    if len({field for field, _ in pairs}) != 1:
        raise ValueError("list trends, or volatile alone: a market can be both at once")
    return pairs[0][0], [word for _, word in pairs]


class _Entry(checked.Checked):
    direction: checked.Side = "long"
    conditions: Annotated[tuple[_Condition, ...], Field(max_length=MAX_CONDITIONS)] = ()
    description: checked.Text | None = None


class _Exit(checked.Checked):
    stop_loss_atr: Atrs | None = None
    take_profit_atr: Atrs | None = None
    trailing_stop_atr: Atrs | None = None
    max_holding_bars: Annotated[int, Field(ge=1, le=MAX_BARS)] | None = None


class _Validity(checked.Checked):
    regime: str | None = None
    volatility_regime: str | None = None
    session: str | None = None
    min_atr_d1: float | None = None
    max_atr_d1: float | None = None
    min_trend_12h_pct: float | None = None
    max_trend_12h_pct: float | None = None


class _Pattern(checked.Checked):
    pattern_id: checked.Label | None = None
    name: checked.Label | None = None
    description: checked.Text | None = None
    entry_condition: _Entry
    exit_condition: _Exit = Field(default_factory=_Exit)
    validity_conditions: _Validity | None = None
    expires_at: checked.Time | None = None


def strategy_of(pattern: Mapping[str, Any], source: str = "pattern_dict") -> Strategy:
    """Its validity conditions become conditions of entry."""
    given = _Pattern.parse({key: pattern[key] for key in pattern if key not in _BOOKKEEPING}, source=source)
    conditions = list(given.entry_condition.conditions)
    for name, value in given.validity_conditions or ():
        if value is not None:
            field, op = _VALIDITY[name]
            stated = {"field": field, "op": op, "value": value}
            conditions.append(_Condition.parse(stated, source=f"{source}, validity_conditions.{name}"))
    fields = {
        "name": given.name,
        "side": given.entry_condition.direction,
        "conditions": [each.model_dump() for each in conditions],
        "expires_at": given.expires_at,
        **{ours: getattr(given.exit_condition, its) for ours, its in _ITS_EXITS.items()},
    }
    return Strategy.parse(fields, source=source)


def pattern_of(strategy: Strategy) -> dict[str, Any]:
    """`strategy_of` reads it back with the same id."""
    stated = strategy.model_dump(mode="json", exclude_none=True)
    return {
        "pattern_id": strategy.id,
        "name": strategy.signal,
        "description": strategy.describe(),
        "entry_condition": {"direction": strategy.side, "conditions": list(map(_its, stated["conditions"]))},
        "exit_condition": {its: stated.get(ours) for ours, its in _ITS_EXITS.items()},
    } | ({"expires_at": stated["expires_at"]} if strategy.expires_at else {})


def _its(condition: dict[str, Any]) -> dict[str, Any]:
    if condition["field"] == "trend":
        field, words = "regime", {ours["trend"]: its for its, ours in REGIMES.items() if "trend" in ours}
    elif condition["field"] == "volatility":
        field, words = "volatility_regime", {ours: its for its, ours in _VOLATILITIES.items()}
    else:
        return condition
    value = condition["value"]
    said = [words.get(each, each) for each in value] if isinstance(value, list) else words.get(value, value)
    return condition | {"field": field, "value": said}
