"""tradememory-protocol's regimes and plans in our words. Both its tools and its database use them."""

import json
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.values import shown
from tradelore.core.gate.plans import Plan

REGIMES = {
    "trending_up": {"trend": "up"},
    "trending_down": {"trend": "down"},
    "ranging": {"trend": "flat"},
    "volatile": {"volatility": "high"},
}
_ITS_CONDITIONS = {
    "min_atr": "atr_d1_min",
    "max_atr": "atr_d1_max",
    "signal": "strategy",
    "side": "direction",
}
_CONDITIONS = {its: ours for ours, its in _ITS_CONDITIONS.items()} | {"strategy_name": "signal"}
_ITS_ACTIONS = {"skip": "skip_trade", "reduce": "reduce_size", "remind": "remind"}
_ACTIONS = {
    **dict.fromkeys(("skip", "skip_trade", "stop_trading", "pause", "avoid", "no_trade"), "skip"),
    **dict.fromkeys(("reduce", "reduce_size", "reduce_position", "reduce_lot"), "reduce"),
    **dict.fromkeys(
        ("remind", "reminder", "alert", "notify", "note", "review", "watch", "monitor"), "remind"
    ),
    # Memory never enlarges or starts a trade, so these are only shown.
    **dict.fromkeys(("increase_size", "enter_trade", "take_trade", "close_position"), "remind"),
    **dict.fromkeys(("adjust_stop", "tighten_stop", "take_profit", "switch_strategy"), "remind"),
}
_FACTOR_KEYS = ("stake_factor", "factor", "multiplier", "size_multiplier", "position_multiplier")


def regime_of(word: str | None) -> dict[str, str]:
    """Our fields for one of its regimes. It allows any word, and one that we do not know gives none."""
    return dict(REGIMES.get((word or "").strip().lower().replace(" ", "_").replace("-", "_"), {}))


def regime_word(volatility: str | None, trend: str | None) -> str | None:
    """Its word for our regime, which can say only one of the two. The trend comes first."""
    ours = ({"trend": trend}, {"volatility": volatility})
    return next((word for word, fields in REGIMES.items() if fields in ours), None)


def plan_words(plan: Plan) -> dict[str, Any]:
    """A plan's terms as it would show them. `plan_fields` reads them back."""
    stated = plan.trigger.model_dump(mode="json", exclude_none=True)
    condition = {_ITS_CONDITIONS.get(name, name): value for name, value in stated.items()}
    if word := regime_word(plan.trigger.volatility, plan.trigger.trend):
        condition = {"regime": word} | {
            name: condition[name] for name in condition if name not in REGIMES[word]
        }
    is_timed = stated and stated.keys() <= {"after", "weekdays", "hours"}
    cut = {"factor": plan.stake_factor} if plan.action == "reduce" else {}
    return {
        "trigger_type": "time_based" if is_timed else "market_condition",
        "trigger_condition": condition,
        "planned_action": {"type": _ITS_ACTIONS[plan.action], **cut},
    }


def plan_fields(condition: object, action: object) -> dict[str, Any]:
    """The trigger, action and stake factor of a plan. Each part is a JSON object, or the text of one."""
    return {"trigger": _trigger(_object("trigger_condition", condition)), **_action(action)}


def _trigger(condition: dict[str, Any]) -> dict[str, Any]:
    """An unknown condition is passed on, for the trigger to refuse by name."""
    trigger: dict[str, Any] = {}
    for key, value in condition.items():
        if value is None:
            raise InputError(f"trigger_condition, {shown(key)}: has no value; give one, or leave it out")
        ours = regime_of(str(value)) if key == "regime" else {_CONDITIONS.get(key, key): value}
        if not ours:
            raise InputError(f"trigger_condition, regime: {shown(value)} is not one of {', '.join(REGIMES)}")
        if twice := ours.keys() & trigger.keys():
            raise InputError(f"trigger_condition: states {twice.pop()} twice; give it once")
        trigger |= ours
    return trigger


def _action(given: object) -> dict[str, Any]:
    is_word = isinstance(given, str) and given.strip().lower() in _ACTIONS
    action = {"type": given} if is_word else _object("planned_action", given)
    word = action.get("type", action.get("action"))
    ours = _ACTIONS.get(str(word).strip().lower())
    if ours is None:
        raise InputError(
            f'planned_action: type {shown(word)} is not known; write {{"type": "skip_trade"}}, '
            '{"type": "reduce_size", "factor": 0.5} or {"type": "remind"}'
        )
    if ours == "remind":
        return {"action": ours}
    factors = [key for key in _FACTOR_KEYS if key in action][:1] if ours == "reduce" else []
    if others := action.keys() - {"type", "action", "reason", "note", *factors}:
        raise InputError(
            f"planned_action: {shown(min(others))} would be ignored; put conditions in trigger_condition, "
            "and give a cut as factor"
        )
    return {"action": ours, "stake_factor": action[factors[0]] if factors else None}


def _object(name: str, given: object) -> dict[str, Any]:
    try:
        value = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError(f"{name}: {shown(given)} is not a JSON object")
    return value


def context_of(described: str | None, regime: str | None) -> str | None:
    """A regime that we have no word for stays in the text."""
    return _lines(described, f"Regime: {regime}" if regime and not regime_of(regime) else None)


def notes_of(said: Iterable[str | None], excursion: Decimal | None) -> str | None:
    return _lines(*said, None if excursion is None else f"Maximum adverse excursion: {excursion}")


def _lines(*texts: str | None) -> str | None:
    return "\n".join(dict.fromkeys(filter(None, texts))) or None
