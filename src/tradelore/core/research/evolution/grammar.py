"""Random strategies, and small changes to one. Values lie on a grid, so that a repeat is seen as one."""

from random import Random

from tradelore.core.research.backtest.features import FIELDS, Feature
from tradelore.core.research.evolution.records import Rules

MAX_CONDITIONS = 3

_STEPS = 12
_LONGEST_HOLD = 96
_PLAIN_SHARE = 0.6
"""Random exits would hide what an entry is worth, so most strategies begin with plain ones."""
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
    if rng.random() < _PLAIN_SHARE:
        exits = {"stop_atrs": 3.0, "hold_bars": rng.choice((1, 1, 3, 6, 12))}
    return {
        "side": rng.choice(_SIDES),
        "conditions": [_condition(rng, FIELDS[name]) for name in names],
        **exits,
    }


def openings(rng: Random) -> list[Rules]:
    """Each measured field at both its ends, on one side and then the other. Chance would miss some."""
    cards = [
        {
            "side": rng.choice(_SIDES),
            "conditions": [
                _condition(rng, field) | {"op": op, "value": _on_grid(field, field.low, rng.choice(steps))}
            ],
            "stop_atrs": 3.0,
            "hold_bars": rng.choice((1, 1, 2, 4)),
        }
        for field in FIELDS.values()
        if not field.choices
        for op, steps in (("lt", (2, 3, 4)), ("gt", (8, 9, 10)))
    ]
    rng.shuffle(cards)
    return [*cards, *map(mirror, cards)]


def mirror(rules: Rules) -> Rules:
    return rules | {"side": _SIDES[rules["side"] == "long"]}


def mutate(rng: Random, rules: Rules, mate: Rules) -> Rules:
    """One change. It may come to nothing."""
    conditions, draw = list(rules["conditions"]), rng.random()
    place = rng.randrange(len(conditions))
    if draw < 0.2:
        held = rules.get("hold_bars") or 12
        return rules | {"hold_bars": min(_LONGEST_HOLD, rng.choice((1, (held + 1) // 2, held + 1, 2 * held)))}
    if draw < 0.35:
        name = rng.choice(list(_EXITS))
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
