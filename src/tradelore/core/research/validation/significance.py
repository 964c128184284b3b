"""Tests of whether the Sharpe ratio is more than luck."""

from math import ceil, isinf

import numpy as np

from tradelore.core.domain.wording import count
from tradelore.core.research.validation.bootstrap import RESAMPLES, block_length, resampled_sharpes
from tradelore.core.research.validation.sharpe import (
    CONFIDENCE,
    deflated_sharpe,
    expected_best,
    minimum_track_record,
    null_variance,
    probabilistic_sharpe,
)
from tradelore.core.research.validation.subject import Finding, Grade, Subject, grade, percent

_DOUBTFUL = 0.8


def probabilistic(subject: Subject) -> Finding:
    confidence = probabilistic_sharpe(subject.measured)
    reason = (
        f"A Sharpe ratio of {subject.ratio(subject.measured.sharpe)} is above zero with "
        f"{percent(confidence)} confidence, if it was the only one tried."
    )
    return subject.lacking() or Finding(_graded(confidence), reason, {"psr": confidence})


def deflated(subject: Subject) -> Finding:
    """Candidates may be the survivors of a search, so their variance counts only where it beats chance's."""
    among = float(subject.ratios.var(ddof=1)) if len(subject.ratios) > 1 else 0.0
    variance = max(among, null_variance(subject.measured))
    luck = expected_best(subject.trials, variance)
    confidence = deflated_sharpe(subject.measured, subject.trials, variance)
    reason = (
        f"Luck gives the best of {subject.trials:,} trials a Sharpe ratio of {subject.ratio(luck)}, and "
        f"{subject.ratio(subject.measured.sharpe)} beats that with {percent(confidence)} confidence."
        if subject.trials > 1
        else f"With one trial there is nothing to deflate, and the confidence stays {percent(confidence)}."
    )
    figures = {"dsr": confidence, "p_value": 1 - confidence, "expected_best_sharpe": subject.scaled(luck)}
    return subject.lacking() or Finding(_graded(confidence), reason, figures)


def track_record(subject: Subject) -> Finding:
    independent, have = minimum_track_record(subject.measured), len(subject.returns)
    if lacking := subject.lacking():
        return lacking
    if isinf(independent):
        reason = "The results are no gain, so no length of record would show an edge."
        return Finding("FAIL", reason, {"needed_periods": None})
    needed = ceil(independent * subject.dependence)
    reason = (
        f"Telling this Sharpe ratio from zero takes {count(needed, subject.track.period)}, "
        f"and the record has {have:,}."
    )
    return Finding(grade(have >= needed, False), reason, {"needed_periods": needed})


def bootstrap(subject: Subject) -> Finding:
    if lacking := subject.lacking():
        return lacking
    block = block_length(len(subject.returns), subject.reach)
    ratios = resampled_sharpes(subject.returns, block)
    gaining = float(np.mean(ratios > 0))
    low, high = np.quantile(ratios, [1 - CONFIDENCE, CONFIDENCE])
    reason = (
        f"{percent(gaining)} of {RESAMPLES:,} resamples in blocks of {count(block, subject.track.period)} "
        f"gain, and nine in ten have a Sharpe ratio from {subject.ratio(low)} to {subject.ratio(high)}."
    )
    interval = [subject.scaled(low), subject.scaled(high)]
    return Finding(_graded(gaining), reason, {"gaining": gaining, "interval": interval, "block": block})


def _graded(confidence: float) -> Grade:
    return grade(confidence >= CONFIDENCE, confidence < _DOUBTFUL)
