"""Several analysts as one. A chain never proposes more than a member that it heard."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial

from tradelore.adapters.analysts.outside import Unanswered, started
from tradelore.adapters.analysts.redaction import shortened
from tradelore.core.domain.values import MAX_LABEL_CHARACTERS
from tradelore.core.loop.analysis import MAX_RATIONALE_CHARACTERS, Analysis, Attempt, Case, Proposal
from tradelore.service.loop.ports import Analyst


@dataclass(frozen=True, slots=True)
class Strictest:
    """Asks all at once. Any of them can shrink the trade or stop it."""

    members: Sequence[Analyst]

    @property
    def name(self) -> str:
        return _joined(" and ", self.members)

    @property
    def timeout_seconds(self) -> float:
        return max(member.timeout_seconds for member in self.members)

    def analyse(self, case: Case) -> Analysis:
        asked = [(member.name, started(partial(member.analyse, case))) for member in self.members]
        heard = [_awaited(name, future) for name, future in asked]
        views = []
        for analysis in heard:
            if analysis.proposal is None:
                return replace(analysis, attempts=_attempts(heard))
            views.append((analysis.analyst, analysis.proposal))
        return Analysis(analyst=self.name, proposal=_least(views), attempts=_attempts(heard))


@dataclass(frozen=True, slots=True)
class Fallback:
    """Moves on only from silence. Moving on from a refusal or a bad reply would be shopping for a yes."""

    members: Sequence[Analyst]

    @property
    def name(self) -> str:
        return _joined(" or ", self.members)

    @property
    def timeout_seconds(self) -> float:
        return sum(member.timeout_seconds for member in self.members)

    def analyse(self, case: Case) -> Analysis:
        heard = []
        for member in self.members:
            heard.append(member.analyse(case))
            if not isinstance(heard[-1], Unanswered):
                break
        return replace(heard[-1], attempts=_attempts(heard))


def _awaited(name: str, future: Future[Analysis]) -> Analysis:
    if error := future.exception():
        return Analysis(analyst=name, proposal=None, fault=f"it failed with {type(error).__name__}")
    return future.result()


def _least(views: Sequence[tuple[str, Proposal]]) -> Proposal:
    biases = {view.bias for _, view in views}
    bias = biases.pop() if len(biases) == 1 else "flat"
    share = max(1, MAX_RATIONALE_CHARACTERS // len(views) - 1)
    reasons = " ".join(shortened(f"{name} ({view.bias}): {view.rationale}", share) for name, view in views)
    return Proposal(
        bias=bias,
        confidence=min(view.confidence for _, view in views),
        size_factor=0 if bias == "flat" else min(view.size_factor for _, view in views),
        rationale=shortened(reasons, MAX_RATIONALE_CHARACTERS),
    )


def _attempts(heard: Sequence[Analysis]) -> tuple[Attempt, ...]:
    return tuple(attempt for analysis in heard for attempt in analysis.attempts)


def _joined(word: str, members: Sequence[Analyst]) -> str:
    return shortened(word.join(member.name for member in members), MAX_LABEL_CHARACTERS)
