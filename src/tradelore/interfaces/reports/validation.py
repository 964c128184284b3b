"""A validation, as a document."""

from tradelore.core.domain.wording import count
from tradelore.core.research.validation.subject import Subject
from tradelore.core.research.validation.validate import DISCLAIMER, TESTS, Validation
from tradelore.interfaces.reports.document import Bullets, Document, Tone, sections

_TONES: dict[str, Tone] = {"PASS": "good", "CAUTION": "wary", "FAIL": "bad"}
_UNITS = {"r": "in R", "return": "as net returns", "money": "in money"}


def document(source: str, result: Validation) -> Document:
    tests = [
        f"{TESTS[name][0]}: {'' if each.verdict == 'INSUFFICIENT_DATA' else f'{each.verdict}. '}{each.reason}"
        for name, each in result.tests.items()
        if each.verdict != "NOT_APPLICABLE"
    ]
    return Document(
        title=f"Validation of {source}",
        scope=_scope(result.subject),
        headline=result.verdict,
        tone=_TONES[result.verdict],
        summary=result.reason,
        asides=_simulated(result.subject),
        sections=sections({"Tests": [Bullets(tests)], "Notes": [Bullets(result.notes)]}),
        footer=DISCLAIMER,
    )


def _scope(subject: Subject) -> str:
    track, measured = subject.track, subject.measured
    span = count(len(subject.returns), track.period)
    if track.trades and track.unit:
        span = f"{count(track.trades, 'closed trade')} {_UNITS[track.unit]}, summed over {span}"
    elif track.periods_per_year:
        span += f" at {track.periods_per_year:,.0f} a year"
    if len(track.names) > 1:
        span = f"The best of {len(track.names):,} candidates is {track.names[subject.best]}: {span}"
    scope = f"{span}, worth {count(subject.evidence, 'independent result')}."
    if not subject.evidence:
        return scope
    return (
        f"{scope} {'Annual Sharpe ratio' if track.periods_per_year else 'Sharpe ratio per period'} "
        f"{subject.ratio(measured.sharpe)}, skew {measured.skew:z.1f}, kurtosis {measured.kurtosis:,.1f}."
    )


def _simulated(subject: Subject) -> list[str]:
    simulated = subject.track.simulated_trades
    if not simulated:
        return []
    return [
        f"{'All' if simulated == subject.track.trades else f'{simulated:,}'} of these trades are simulated."
    ]
