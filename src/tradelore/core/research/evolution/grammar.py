"""Random strategies, and small changes to one. Values lie on a grid, so that a repeat is seen as one."""

from random import Random

from tradelore.core.research.backtest.features import FIELDS, Feature
from tradelore.core.research.evolution.records import Rules

MAX_CONDITIONS = 3

_STEPS = 12
_SIDES = ("long", "short")
_OPERATORS = ("gt", "lt", "gt", "lt", "gt", "lt", "crosses_above", "crosses_below")
_EXITS: dict[str, tuple[float | None, ...]] = {
    "stop_atrs": (1.0, 1.5, 2.0, 3.0, 5.0),
    "target_atrs": (None, None, 1.0, 2.0, 3.0, 5.0),
    "trail_atrs": (None, None, None, None, 2.0, 3.0),
    "hold_bars": (1, 2, 3, 4, 6, 9, 12, 24, 48),
}


def invent(rng: Random) -> Rules:
    names = rng.sample(list(FIELDS), rng.choice((1, 1, 1, 2, 2)))
    exits = {name: rng.choice(choices) for name, choices in _EXITS.items()}
    return {
        "side": rng.choice(_SIDES),
        "conditions": [_condition(rng, FIELDS[name]) for name in names],
        **exits,
    }


def mutate(rng: Random, rules: Rules, mate: Rules) -> Rules:
    """One change. It may come to nothing."""
    conditions, draw = list(rules["conditions"]), rng.random()
    place = rng.randrange(len(conditions))
    if draw < 0.35:
        name = rng.choice(("hold_bars", *_EXITS))
        return rules | {name: rng.choice(_EXITS[name])}
    if draw < 0.65:
        conditions[place] = _nudged(rng, conditions[place])
    elif draw < 0.77 and len(conditions) > 1:
        del conditions[place]
    else:
        new = (
            rng.choice(mate["conditions"])
            if draw > 0.92
            else _condition(rng, rng.choice(list(FIELDS.values())))
        )
        if len(conditions) >= MAX_CONDITIONS or rng.random() < 0.4:
            del conditions[place]
        conditions = [*(each for each in conditions if each["field"] != new["field"]), new]
    return rules | {"conditions": conditions}


def _condition(rng: Random, field: Feature) -> Rules:
    if len(field.choices) > _STEPS:
        first = rng.randrange(len(field.choices))
        run = [field.choices[(first + step) % len(field.choices)] for step in range(rng.choice((1, 2, 4, 6)))]
        return {"field": field.name, "op": "in", "value": run}
    if field.choices:
        return {
            "field": field.name,
            "op": rng.choice(("eq", "eq", "neq")),
            "value": rng.choice(field.choices),
        }
    return {
        "field": field.name,
        "op": rng.choice(_OPERATORS),
        "value": _on_grid(field, field.low, rng.randint(0, _STEPS)),
        "bars": rng.choice(field.periods or (None,)),
    }


def _nudged(rng: Random, condition: Rules) -> Rules:
    field = FIELDS[condition["field"]]
    if field.choices or condition["op"] not in _OPERATORS:
        return _condition(rng, field)
    draw = rng.random()
    if draw < 0.2:
        return condition | {"op": rng.choice(_OPERATORS)}
    if draw < 0.45 and field.periods:
        return condition | {"bars": rng.choice(field.periods)}
    return condition | {"value": _on_grid(field, condition["value"], rng.choice((-3, -2, -1, 1, 2, 3)))}


def _on_grid(field: Feature, value: float, steps_on: int) -> float:
    step = (field.high - field.low) / _STEPS
    return round(field.low + (round((value - field.low) / step) + steps_on) * step, 2) + 0.0
