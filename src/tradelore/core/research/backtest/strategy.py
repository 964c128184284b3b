"""A strategy as data: when to enter, and how to leave."""

import json
from collections.abc import Collection
from difflib import get_close_matches
from hashlib import sha256
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from tradelore.core.domain import validation as checked
from tradelore.core.domain.values import parse_float, shown
from tradelore.core.domain.wire import time_text
from tradelore.core.domain.wording import count
from tradelore.core.market.shadow import MAX_BARS
from tradelore.core.research.backtest.features import FIELDS, Feature

MAX_CONDITIONS = 20

Operator = Literal["gt", "gte", "lt", "lte", "eq", "neq", "between", "in", "crosses_above", "crosses_below"]
OPERATORS: tuple[Operator, ...] = get_args(Operator)
Value = int | float | str
Atrs = Annotated[float, Field(strict=True, gt=0, le=100)]

_FOR_WORDS = ("eq", "neq", "in")
_MOST_LISTED = 50
_SIGNS = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte", "=": "eq", "==": "eq", "!=": "neq"}
_PHRASES = {
    "gt": "is above",
    "gte": "is at least",
    "lt": "is below",
    "lte": "is at most",
    "eq": "is",
    "neq": "is not",
    "between": "is between",
    "in": "is",
    "crosses_above": "crosses above",
    "crosses_below": "crosses below",
}


def _known(value: object, known: Collection[str], noun: str) -> str:
    if isinstance(value, str) and value in known:
        return value
    word = str(value)[:100].lower()
    close = [each for each in (_SIGNS.get(word), *get_close_matches(word, known, n=1)) if each in known]
    hint = f"did you mean {close[0]}?" if close else f"the {noun}s are {', '.join(known)}"
    raise ValueError(f"{shown(value)} is an unknown {noun}; {hint}")


def _value(field: Feature, value: object) -> Value:
    if _is_of_words(field):
        return _known(value, list(map(str, field.choices)), "value")
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"{shown(value)} is not a number, as {field.name} needs")
    if not field.choices:
        return parse_float(value)
    if value not in field.choices:
        raise ValueError(f"{shown(value)} is not a whole number from 0 to {field.choices[-1]}")
    return int(value)


def _is_of_words(field: Feature) -> bool:
    return any(isinstance(choice, str) for choice in field.choices)


class Condition(checked.Checked):
    field: Annotated[str, BeforeValidator(lambda value: _known(value, FIELDS, "field"))]
    op: Annotated[Operator, BeforeValidator(lambda value: _known(value, OPERATORS, "operator"))]
    value: Value | tuple[Value, ...]
    bars: Annotated[int, Field(strict=True, ge=2, le=500)] | None = Field(None, validate_default=True)
    """The indicator's period. Its default is filled in, so that one rule has one fingerprint."""

    @field_validator("value", mode="before")
    @classmethod
    def _value_suits(cls, value: Any, info: ValidationInfo) -> Value | tuple[Value, ...]:
        if "field" not in info.data or "op" not in info.data:
            return 0
        field, op = FIELDS[info.data["field"]], info.data["op"]
        if _is_of_words(field) and op not in _FOR_WORDS:
            raise ValueError(f"{field.name} is a word, which {op} cannot test; use {', '.join(_FOR_WORDS)}")
        if op not in ("between", "in"):
            return _value(field, value)
        if not isinstance(value, list | tuple) or not 1 <= len(value) <= _MOST_LISTED:
            raise ValueError(f"{op} takes a list of up to {_MOST_LISTED} values, not {shown(value)}")
        values = [_value(field, each) for each in value]
        if op == "between" and (len(values) != 2 or values != sorted(values)):
            raise ValueError(f"between takes two values, the lower first, not {shown(value)}")
        return tuple(values if op == "between" else sorted(set(values)))

    @field_validator("bars")
    @classmethod
    def _period_suits(cls, bars: int | None, info: ValidationInfo) -> int | None:
        if (field := FIELDS.get(info.data.get("field", ""))) is None:
            return None
        if bars and not field.periods:
            raise ValueError(f"{field.name} has no period; leave it out")
        return bars or next(iter(field.periods), None)

    @property
    def values(self) -> tuple[Value, ...]:
        return self.value if isinstance(self.value, tuple) else (self.value,)

    def describe(self) -> str:
        words = (each if isinstance(each, str) else f"{each:g}" for each in self.values)
        name = f"{self.field}({self.bars})" if self.bars else self.field
        return f"{name} {_PHRASES[self.op]} {(' or ' if self.op == 'in' else ' and ').join(words)}"


class Strategy(checked.Checked):
    """One position at a time. Distances are in ATRs at the signal, from the signal bar's close."""

    name: checked.Label | None = None
    side: checked.Side
    conditions: tuple[Condition, ...]
    """All must hold at a bar's close."""
    stop_atrs: Atrs | None = None
    target_atrs: Atrs | None = None
    trail_atrs: Atrs | None = None
    """Behind the best price of the bars that have closed since the entry."""
    hold_bars: Annotated[int, Field(strict=True, ge=1, le=MAX_BARS)] | None = None
    expires_at: checked.Time | None = None
    """No entry from then on. An open position runs to its exit."""

    @model_validator(mode="after")
    def _enters_and_leaves(self) -> Self:
        if not 1 <= len(self.conditions) <= MAX_CONDITIONS:
            raise ValueError(f"conditions: give from 1 to {MAX_CONDITIONS}, not {len(self.conditions)}")
        if not (self.stop_atrs or self.trail_atrs or self.hold_bars):
            raise ValueError("nothing would end a losing trade; give a stop, a trailing stop or a time limit")
        return self

    @property
    def id(self) -> str:
        """A fingerprint of the rules, whatever the name and the order of the conditions."""
        conditions = sorted(
            {json.dumps([each.field, each.bars, each.op, each.value]) for each in self.conditions}
        )
        exits = [
            float(each or 0) for each in (self.stop_atrs, self.target_atrs, self.trail_atrs, self.hold_bars)
        ]
        rules = [self.side, conditions, exits, self.expires_at and time_text(self.expires_at)]
        return sha256(json.dumps(rules).encode()).hexdigest()[:12]

    @property
    def signal(self) -> str:
        """What its trades are called."""
        return self.name or f"strategy_{self.id}"

    def describe(self) -> str:
        distances = {"stop": self.stop_atrs, "target": self.target_atrs, "trailing stop": self.trail_atrs}
        exits = [f"{name} {atrs:g} ATR" for name, atrs in distances.items() if atrs]
        if self.hold_bars:
            exits.append(f"at most {count(self.hold_bars, 'bar')}")
        until = f"; until {time_text(self.expires_at)}" if self.expires_at else ""
        when = " and ".join(each.describe() for each in self.conditions)
        return f"{self.side.capitalize()} when {when}; {', '.join(exits)}{until}."
