"""A run as people and agents read it."""

from collections import Counter
from collections.abc import Sequence

from tradelore.core.operations.evolution import Candidate, Generation, SearchReport, Showing
from tradelore.core.research.backtest.strategy import Strategy
from tradelore.core.research.evolution import selection
from tradelore.core.research.evolution.records import FATES, Finalist, Plan, Score, Search, Trial
from tradelore.core.research.evolution.summaries import summary

_YEAR_MICROSECONDS = 365.25 * 86_400e6


def report(search: Search, trials: Sequence[Trial], market_trials: int, limit: int) -> SearchReport:
    """`market_trials` is the count now, which serves until the run has made its choice."""
    plan, choice = search.plan, search.choice
    counted = choice.market_trials if choice else market_trials
    finalists = {each.id: each for each in choice.finalists} if choice else {}
    by_id, met = {each.id: each for each in trials}, Counter(each.fate for each in trials)
    rest = [each for each in trials if each.id not in finalists]
    others = sorted(rest, key=selection.standing)
    broods: dict[int, list[Trial]] = {number: [] for number in range(1, search.generations + 1)}
    for each in trials:
        broods[each.generation].append(each)
    return SearchReport(
        run=summary(search),
        market_trials=counted,
        generations=tuple(_generation(plan, number, brood) for number, brood in broods.items()),
        fates={fate: met[fate] for fate in FATES if met[fate]},
        finalists=tuple(_candidate(plan, by_id[id], counted, each) for id, each in finalists.items()),
        others=tuple(_candidate(plan, each, counted, None) for each in others[:limit]),
    )


def _generation(plan: Plan, number: int, trials: Sequence[Trial]) -> Generation:
    sharpes = [_showing(plan, each.score).sharpe for each in trials if each.fate != "few_trades"]
    return Generation(
        number=number,
        trials=len(trials),
        profitable=sum(selection.early_fate(each.score) is None for each in trials),
        best_sharpe=max(sharpes, default=None),
    )


def _candidate(plan: Plan, trial: Trial, market_trials: int, finalist: Finalist | None) -> Candidate:
    return Candidate(
        id=trial.id,
        description=Strategy.parse(trial.strategy).describe(),
        strategy=trial.strategy,
        generation=trial.generation,
        origin=trial.origin,
        fate=trial.fate,
        training=_showing(plan, trial.score),
        deflated_sharpe=selection.deflated(trial.score, market_trials),
        held_out=_showing(plan, finalist.held_out) if finalist and finalist.held_out else None,
        p_value=finalist.p_value if finalist else None,
        graduate_id=finalist.graduate_id if finalist else None,
    )


def _showing(plan: Plan, score: Score) -> Showing:
    bars_a_year = plan.training_bars * _YEAR_MICROSECONDS / (plan.split_at - plan.first_at)
    return Showing(trades=score.trades, net_return=score.net_return, sharpe=score.sharpe * bars_a_year**0.5)
