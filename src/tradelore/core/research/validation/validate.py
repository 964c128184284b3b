"""Every test on one track record, and their joint verdict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tradelore.core.domain.errors import InputError
from tradelore.core.research.validation import significance, stability
from tradelore.core.research.validation.subject import Finding, Grade, Subject, grade, subject_of
from tradelore.core.research.validation.track import Track

MAX_TRIALS = 10**12
DISCLAIMER = (
    "A PASS says that luck is an unlikely cause of these results. It cannot see look-ahead, missing costs "
    "or trials that were not counted, and it predicts nothing."
)
TESTS: dict[str, tuple[str, Callable[[Subject], Finding]]] = {
    "psr": ("Probabilistic Sharpe", significance.probabilistic),
    "dsr": ("Deflated Sharpe", significance.deflated),
    "track_record": ("Minimum track record", significance.track_record),
    "bootstrap": ("Block bootstrap", significance.bootstrap),
    "walk_forward": ("Walk-forward", stability.forward),
    "regime": ("Regimes", stability.by_regime),
    "cpcv": ("Cross-validation", stability.cross_validation),
    "pbo": ("Overfitting", stability.overfitting),
}


@dataclass(frozen=True, slots=True)
class Validation:
    subject: Subject
    tests: Mapping[str, Finding]

    @property
    def verdict(self) -> Grade:
        """No test outvotes another."""
        found = {each.verdict for each in self.tests.values()} - {"NOT_APPLICABLE"}
        return grade(found == {"PASS"} and not self.subject.doubts, "FAIL" in found)

    @property
    def reason(self) -> str:
        for verdict, words in (
            ("FAIL", "Failed"),
            ("INSUFFICIENT_DATA", "Too little data for"),
            ("CAUTION", "In doubt"),
        ):
            if names := [TESTS[name][0] for name, each in self.tests.items() if each.verdict == verdict]:
                return f"{words}: {', '.join(names)}."
        return " ".join(self.subject.doubts) or "Every test that applies passed."

    @property
    def notes(self) -> list[str]:
        track = self.subject.track
        notes = [*self.subject.doubts, *track.notes]
        if self.subject.trials == 1:
            notes.append(
                "It was taken as the only strategy tried. Count every variant and setting as a trial."
            )
        if track.periods_per_year is None:
            notes.append("With no dates, Sharpe ratios are per period; --periods-per-year makes them annual.")
        return notes

    def as_json(self) -> dict[str, Any]:
        subject, track = self.subject, self.subject.track
        stats = {
            "trades": track.trades,
            "simulated_trades": track.simulated_trades,
            "unit": track.unit,
            "periods": len(subject.returns),
            "periods_per_year": track.periods_per_year,
            "independent_results": subject.evidence,
            "candidates": len(track.names),
            "candidate": track.names[subject.best] or None,
            "trials": subject.trials,
            "sharpe": subject.scaled(subject.measured.sharpe),
            "sharpe_per_period": subject.measured.sharpe,
            "skew": subject.measured.skew,
            "kurtosis": subject.measured.kurtosis,
        }
        if not subject.evidence:
            stats |= dict.fromkeys(("sharpe", "sharpe_per_period", "skew", "kurtosis"))
        tests = {
            name: {"verdict": each.verdict, "reason": each.reason, **each.figures}
            for name, each in self.tests.items()
        }
        return {
            "verdict": self.verdict,
            "reason": self.reason,
            "tests": tests,
            "stats": stats,
            "notes": self.notes,
            "disclaimer": DISCLAIMER,
        }


def validate(track: Track, trials: int = 1) -> Validation:
    """Of several candidates the best is tested, and each counts as a trial."""
    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"trials: must be from 1 to {MAX_TRIALS:,}; count every variant that was tried")
    subject = subject_of(track, trials)
    return Validation(subject, {name: test(subject) for name, (_, test) in TESTS.items()})
