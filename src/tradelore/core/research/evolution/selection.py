"""Who breeds, who reaches the held-out period, and who graduates."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from tradelore.core.ledger.canonical import fingerprint, stable_text
from tradelore.core.research.evolution.records import (
    FALSE_GRADUATION,
    MAX_FINALISTS,
    MIN_DEFLATED_SHARPE,
    MIN_HELD_OUT_TRADES,
    MIN_TRADES,
    Choice,
    Fate,
    Finalist,
    Score,
    Trial,
)
from tradelore.core.research.validation.sharpe import Moments, deflated_sharpe, probabilistic_sharpe

_COST_OF_A_CONDITION = 0.15
"""In standard errors. Of two that do about as well, the simpler is the better bet."""


def early_fate(score: Score) -> Fate | None:
    if score.trades < MIN_TRADES:
        return "few_trades"
    if score.net_return <= 0:
        return "loses"
    return "drift" if score.sharpe <= 0 else None


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """The fittest first. Of those that enter alike or made the very same trades, only the first."""
    able = sorted((each for each in trials if each.fate != "few_trades"), key=standing)
    return _firsts(
        _firsts(able, lambda each: each.score), lambda each: stable_text(each.strategy["conditions"])
    )


def standing(trial: Trial) -> tuple[bool, float, str]:
    """Sorts the fittest first."""
    return trial.fate == "few_trades", -_fitness(trial), trial.id


def deflated(score: Score, market_trials: int) -> float:
    return round(deflated_sharpe(_moments(score), market_trials), 6)


def choose(trials: Sequence[Trial], market_trials: int, obstacle: str | None) -> Choice:
    passing = [
        each
        for each in trials
        if not each.fate and deflated(each.score, market_trials) >= MIN_DEFLATED_SHARPE
    ]
    best = _firsts(ranked(passing), _fields)[:MAX_FINALISTS]
    return Choice(
        market_trials=market_trials,
        finalists=tuple(
            Finalist(id=each.id, deflated_sharpe=deflated(each.score, market_trials)) for each in best
        ),
        outranked=tuple(each.id for each in passing if each not in best),
        obstacle=obstacle,
    )


def confirmed(run_id: str, choice: Choice, scores: Sequence[Score]) -> Choice:
    """The choice with its held-out results, under Bonferroni's correction."""

    def judged(finalist: Finalist, score: Score) -> Finalist:
        p_value = min(1.0, len(scores) * (1 - probabilistic_sharpe(_moments(score))))
        passes = p_value <= FALSE_GRADUATION and score.net_return > 0 and score.trades >= MIN_HELD_OUT_TRADES
        graduate_id = fingerprint([run_id, finalist.id]) if passes else None
        return replace(finalist, held_out=score, p_value=p_value, graduate_id=graduate_id)

    return replace(choice, finalists=tuple(map(judged, choice.finalists, scores)))


def fates(choice: Choice) -> dict[str, Fate]:
    last: dict[str, Fate] = dict.fromkeys(choice.outranked, "outranked")
    for each in choice.finalists:
        last[each.id] = "graduated" if each.graduate_id else "failed" if each.held_out else "unconfirmed"
    return last


def _firsts(trials: Iterable[Trial], kind: Callable[[Trial], Hashable]) -> list[Trial]:
    firsts: dict[Hashable, Trial] = {}
    for trial in trials:
        firsts.setdefault(kind(trial), trial)
    return list(firsts.values())


def _fields(trial: Trial) -> Hashable:
    """Finalists that read the same fields would be one idea, and would raise each other's bar."""
    return trial.strategy["side"], frozenset(each["field"] for each in trial.strategy["conditions"])


def _fitness(trial: Trial) -> float:
    measured = _moments(trial.score)
    errors: float = measured.sharpe * (measured.count / measured.spread) ** 0.5
    return errors - _COST_OF_A_CONDITION * len(trial.strategy["conditions"])


def _moments(score: Score) -> Moments:
    return Moments(count=score.periods, sharpe=score.sharpe, skew=score.skew, kurtosis=score.kurtosis)
