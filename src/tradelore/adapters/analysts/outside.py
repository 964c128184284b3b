"""The path that every outside analyst shares: ask, read, ask once more, and stop at the deadline."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol, TypeVar

from tradelore.adapters.analysts.questions import Question, question_of
from tradelore.adapters.analysts.redaction import Redaction
from tradelore.adapters.analysts.replies import InvalidReplyError, proposal_of
from tradelore.client.connection import seconds_until
from tradelore.core.domain.errors import BrokerError
from tradelore.core.loop.analysis import Analysis, Attempt, Case, Proposal

T = TypeVar("T")


class UnreachableError(BrokerError):
    """The backend is down or busy, so it has formed no view."""


class Backend(Protocol):
    @property
    def model(self) -> str | None: ...

    def ask(self, question: Question, seconds: float) -> str:
        """The reply. It raises TimeoutError, or a BrokerError whose message is wholly our own."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Unanswered(Analysis):
    """Nothing came back at all. Only then may another analyst stand in."""


@dataclass(frozen=True, slots=True)
class Outside:
    name: str
    timeout_seconds: float
    backend: Backend
    redaction: Redaction

    def analyse(self, case: Case) -> Analysis:
        deadline = time.monotonic() + self.timeout_seconds
        attempts: list[Attempt] = []
        try:
            question = question_of(case, self.redaction)
            try:
                proposal = self._attempt(question, deadline, attempts)
            except InvalidReplyError as error:
                proposal = self._attempt(question.again(str(error)), deadline, attempts)
        except Exception as error:  # noqa: BLE001 - Whatever went wrong, there is no trade.
            is_silent = isinstance(error, TimeoutError | UnreachableError) and len(attempts) == 1
            kind = Unanswered if is_silent else Analysis
            return kind(analyst=self.name, proposal=None, fault=self._fault(error), attempts=tuple(attempts))
        return Analysis(analyst=self.name, proposal=proposal, attempts=tuple(attempts))

    def _attempt(self, question: Question, deadline: float, attempts: list[Attempt]) -> Proposal:
        """The wait is ours and not the backend's, so that no client library can overrun it."""
        prompt = self.redaction.clean(question.text)

        def log(reply: str | None, fault: str | None = None) -> None:
            kept = reply and self.redaction.clean(reply)
            model = self.backend.model
            attempts.append(Attempt(analyst=self.name, model=model, prompt=prompt, reply=kept, fault=fault))

        try:
            seconds = seconds_until(deadline)
            reply = started(lambda: self.backend.ask(question, seconds)).result(seconds)
            proposal = proposal_of(reply)
        except Exception as error:
            log(error.reply if isinstance(error, InvalidReplyError) else None, self._fault(error))
            raise
        log(reply)
        return proposal.model_copy(update={"rationale": self.redaction.clean(proposal.rationale)})

    def _fault(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"it did not answer within {self.timeout_seconds:g} seconds"
        if isinstance(error, InvalidReplyError):
            return f"its reply is invalid: {error}"
        return str(error) if isinstance(error, BrokerError) else f"it failed with {type(error).__name__}"


def started(work: Callable[[], T]) -> Future[T]:
    """In a thread that cannot hold up the program's exit, as a pool's would."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:  # noqa: BLE001 - It is raised again in the thread that waits.
            future.set_exception(error)

    try:
        threading.Thread(target=run, name="tradelore-analyst", daemon=True).start()
    except RuntimeError as error:  # The interpreter is exiting, or is out of threads.
        future.set_exception(error)
    return future
