"""Advice on an entry, in two shapes. The multiplier decides; the tier and the score follow it."""

from decimal import ROUND_DOWN, Context, Decimal
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field

from tradelore.adapters.tools import arguments as an
from tradelore.adapters.tools.arguments import about
from tradelore.adapters.tools.desk import Desk
from tradelore.adapters.tools.replies import known, number, score
from tradelore.adapters.tools.tool import Json, reads
from tradelore.adapters.tradememory.words import regime_of
from tradelore.core.domain import validation as checked
from tradelore.core.domain.values import parse_float
from tradelore.core.operations.operation import Request
from tradelore.core.operations.sizing import ASSESS, Assessment


class _Band(NamedTuple):
    tier: str
    least: float
    most: float


_LEGITIMACY_BANDS = (_Band("skip", 0, 0.39), _Band("reduced", 0.4, 0.69), _Band("full", 0.7, 1))
_LEGITIMACY_FACTORS = {
    "sample_sufficiency": "sample",
    "memory_quality": "record",
    "regime_confidence": "regime",
    "streak_state": "streak",
    "drawdown_state": "drawdown",
    "gate": "gate",
}
_DQS_BANDS = (_Band("skip", 0, 2.9), _Band("caution", 3, 4.9), _Band("go", 5, 10))
_DQS_FACTORS = {
    "regime_match": ("regime",),
    "position_sizing": ("size",),
    "process_adherence": ("gate",),
    "risk_state": ("streak", "drawdown"),
    "historical_pattern": ("record", "sample"),
}
_DQS_MOST = 2.0
_DOWNWARD = Context(prec=4, rounding=ROUND_DOWN)


class Legitimacy(Request):
    strategy_name: an.Strategy
    symbol: an.Symbol = "XAUUSD"
    current_regime: an.Regime = None
    current_atr_d1: an.Atr = None
    direction: Annotated[checked.Side | None, about("Without it, the tighter side counts.")] = None


@reads(tier="skip", position_multiplier=0.0)
async def check_trade_legitimacy(desk: Desk, given: Legitimacy) -> Json:
    """Has this strategy earned its full size now? Multiply your size by position_multiplier, which is never
    more than the gate would allow. It logs and reserves nothing; gate_entry gives the binding verdict."""
    found = await desk.call(
        ASSESS,
        signal=given.strategy_name,
        symbol=given.symbol,
        side=given.direction,
        atr=given.current_atr_d1,
        **regime_of(given.current_regime),
    )
    factors = {name: found.factors[ours] for name, ours in _LEGITIMACY_FACTORS.items()}
    mean = sum(each.score for each in factors.values()) / len(factors)
    return {
        **_decision(found, "legitimacy_score", mean, _LEGITIMACY_BANDS, given.current_regime),
        "factors": {name: score(each.score) for name, each in factors.items()},
        "factor_details": {name: each.detail for name, each in factors.items()},
        "context": {
            "symbol": given.symbol.upper(),
            "strategy": given.strategy_name,
            "regime": given.current_regime,
            "atr_d1": number(given.current_atr_d1),
            "total_trades": found.base_rate.closed_trades,
            "regime_trades": found.trades_in_regime,
            "win_rate": score(found.base_rate.win_rate),
            "consecutive_losses": found.state.losing_streak,
            "drawdown_pct": score(found.state.drawdown_percent),
        },
    }


class Dqs(Request):
    symbol: an.Symbol
    strategy_name: an.Strategy
    direction: checked.Side
    proposed_lot_size: Annotated[
        float,
        Field(ge=0),
        BeforeValidator(parse_float),
        about("Compared with your usual size. 0 if unknown."),
    ] = 0.1
    market_context: Annotated[checked.Text, about("Not scored: words never decide.")] = ""
    context_regime: an.Regime = None
    context_atr_d1: an.Atr = None


@reads(tier="skip", position_multiplier=0.0)
async def compute_dqs(desk: Desk, given: Dqs) -> Json:
    """Score a planned entry and its size from 0 to 10, factor by factor. Multiply the size by
    position_multiplier. It logs and reserves nothing; gate_entry gives the binding verdict."""
    found = await desk.call(
        ASSESS,
        signal=given.strategy_name,
        symbol=given.symbol,
        side=given.direction,
        quantity=given.proposed_lot_size or None,
        atr=given.context_atr_d1,
        **regime_of(given.context_regime),
    )
    factors: dict[str, Json] = {
        name: {
            "score": score(_DQS_MOST * min(found.factors[each].score for each in ours)),
            "max": _DQS_MOST,
            "description": " ".join(found.factors[each].detail for each in ours),
        }
        for name, ours in _DQS_FACTORS.items()
    }
    total = sum(each["score"] for each in factors.values())
    return {
        **_decision(found, "dqs_score", total, _DQS_BANDS, given.context_regime),
        "factors": factors,
        "context": {
            "symbol": given.symbol.upper(),
            "strategy": given.strategy_name,
            "direction": given.direction,
            "proposed_lot": given.proposed_lot_size,
            "regime": given.context_regime,
            "atr_d1": number(given.context_atr_d1),
        },
    }


def _decision(
    found: Assessment, name: str, points: float, bands: tuple[_Band, ...], regime: str | None
) -> Json:
    """Good factors cannot make up for one that says stop, so the score is held within its tier's band."""
    multiplier = float(_DOWNWARD.plus(Decimal(str(found.stake_factor))))
    band = bands[(multiplier > 0) + (multiplier == 1)]
    return {
        "tier": band.tier,
        "position_multiplier": multiplier,
        name: score(min(max(points, band.least), band.most)),
        "recommendation": found.summary,
        **known(notes=[*an.regime_notes(regime), *found.gate.notes]),
    }
