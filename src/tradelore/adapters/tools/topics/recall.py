"""What happened last time: episodes, beliefs and the base rate."""

from statistics import fmean
from typing import Annotated, Literal

from pydantic import Field

from tradelore.adapters.tools import arguments as an
from tradelore.adapters.tools.arguments import about
from tradelore.adapters.tools.desk import Desk
from tradelore.adapters.tools.replies import compact, known, number, score, share, stored, when
from tradelore.adapters.tools.tool import Json, reads
from tradelore.adapters.tools.topics.remembering import lessons_of
from tradelore.adapters.tradememory.words import regime_of, regime_word
from tradelore.core.domain import validation as checked
from tradelore.core.operations.agent import QUERY_STATE
from tradelore.core.operations.beliefs import QUERY_BELIEFS, Belief
from tradelore.core.operations.memory import RECALL, Episode
from tradelore.core.operations.operation import Request

_ZONES = ((0.35, "safe"), (0.55, "transit"), (0.75, "risk"))
_USUAL_ALPHA = 0.3
_PLACES_A_BELIEF = 4
_NO_BLEND = (
    "hybrid_alpha changed nothing: words are a factor of Sim here. search_memory finds text by meaning."
)


class Recall(Request):
    symbol: an.Symbol
    market_context: Annotated[checked.Text, about("The market now, in words.")]
    context_regime: an.Regime = None
    context_atr_d1: an.Atr = None
    strategy_name: an.Strategy | None = None
    memory_types: Annotated[
        list[Literal["episodic", "semantic"]] | None,
        Field(min_length=1, max_length=10, description="Trades, beliefs, or by default both."),
    ] = None
    limit: an.Limit = 10
    use_hybrid: Annotated[bool, about("If false, the words of market_context do not rank.")] = True
    hybrid_alpha: Annotated[checked.Confidence, about("0 is use_hybrid false. Else no effect.")] = (
        _USUAL_ALPHA
    )
    order: Annotated[Literal["outcome", "losses_first"], about("Before an entry, losses_first.")] = "outcome"
    direction: checked.Side | None = None


@reads()
async def recall_memories(desk: Desk, given: Recall) -> Json:
    """What happened last time? The most similar closed trades in all history, with their lessons, and the
    beliefs about this setup. The examples are picked to stand out, so judge the setup by base_rate."""
    kinds = given.memory_types or ["episodic", "semantic"]
    setup = {"symbol": given.symbol, "signal": given.strategy_name, "side": given.direction}
    setup |= regime_of(given.context_regime)
    beliefs: tuple[Belief, ...] = ()
    places = given.limit // _PLACES_A_BELIEF if "episodic" in kinds else given.limit
    if "semantic" in kinds and places:
        beliefs = (await desk.call(QUERY_BELIEFS, **setup, by=("signal", "side"), limit=places)).beliefs
    found = await desk.call(
        RECALL,
        **setup,
        atr=given.context_atr_d1,
        context=given.market_context if given.use_hybrid and given.hybrid_alpha else None,
        order="relevance" if given.order == "outcome" else given.order,
        limit=given.limit - len(beliefs) if "episodic" in kinds else 1,
    )
    state = await desk.call(QUERY_STATE)
    episodes = [_episode(each, given.order) for each in found.episodes if "episodic" in kinds]
    drifts = [each["context_drift"] for each in episodes]
    usable = sum(drift["zone"] in ("safe", "transit") for drift in drifts)
    notes = an.regime_notes(given.context_regime) + [_NO_BLEND] * (
        given.hybrid_alpha not in (0, _USUAL_ALPHA)
    )
    return {
        "summary": found.summary,
        **known(base_rate=compact(found.base_rate), in_regime=compact(found.in_regime), notes=notes),
        "query_symbol": given.symbol.upper(),
        "query_context": given.market_context,
        "query_regime": given.context_regime,
        "order": given.order,
        "memory_types_queried": kinds,
        "matches_found": len(episodes) + len(beliefs),
        "affective_state": {
            "drawdown_state": share(state.drawdown_percent),
            "consecutive_losses": state.losing_streak,
        },
        "memories": [*episodes, *map(_belief, beliefs)],
        "drift_summary": {
            "avg_delta_s": score(fmean(drift["delta_s"] for drift in drifts)) if drifts else None,
            "usable_count": usable,
            "risky_count": len(drifts) - usable,
        },
    }


def _episode(episode: Episode, order: str) -> Json:
    trade, factors, reflection = episode.trade, episode.factors, episode.reflection
    return {
        "memory_id": trade.id,
        "memory_type": "episodic",
        "score": score(episode.score),
        "components": {
            "Q" if order == "outcome" else "Loss": score(factors.outcome),
            "Sim": score(factors.similarity),
            "Rec": score(factors.recency),
            "Conf": score(factors.confidence),
            "Aff": score(factors.affect),
        },
        "context_drift": _drift(
            factors.similarity, "It is of another regime." if episode.other_regime else None
        ),
        "strategy": trade.signal,
        "direction": trade.side,
        "pnl": number(trade.pnl),
        "pnl_r": score(trade.pnl_r),
        "lot_size": number(trade.quantity),
        "reflection": lessons_of(trade, reflection),
        **known(
            closed_at=when(trade.closed_at),
            currency=trade.currency,
            provenance=trade.provenance,
            regime=regime_word(trade.volatility, trade.trend),
            market_context=stored(trade.context),
            reasoning=stored(trade.rationale),
            derived_reflection=" ".join(
                (
                    *reflection.matched,
                    *reflection.diverged,
                    *[reflection.remember] * bool(reflection.mistakes),
                )
            ),
        ),
    }


def _belief(belief: Belief) -> Json:
    """Its score is how settled it is, either way. It is of the regime asked about, so it has no drift."""
    settled = score(abs(2 * belief.probability_profitable - 1))
    return {
        "memory_id": f"belief:{belief.signal}:{belief.side}",
        "memory_type": "semantic",
        "score": settled,
        "components": {"Conf": settled},
        "context_drift": _drift(1.0, None),
        "proposition": belief.proposition,
        "confidence": score(belief.probability_profitable),
        "sample_size": belief.trades,
        **known(
            strategy=belief.signal,
            direction=belief.side,
            standing=belief.standing,
            drift=compact(belief.drift),
        ),
    }


def _drift(similarity: float, warning: str | None) -> Json:
    distance = round(1 - similarity, 3)
    zone = next((name for bound, name in _ZONES if distance < bound), "danger")
    return {"delta_s": distance, "zone": zone, "warning": warning}
