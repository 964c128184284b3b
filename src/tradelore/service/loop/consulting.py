"""Recall and the analyst, each signal in a thread of its own, so that no exit waits for a model."""

import logging
import threading
import time
from dataclasses import replace

from tradelore.core.domain.errors import TradeloreError
from tradelore.core.loop.analysis import Analysis, Case, Proposal
from tradelore.core.operations.memory import RECALL, RecallRequest
from tradelore.service.loop.judging import Brief
from tradelore.service.loop.ports import Analyst
from tradelore.service.service import Service

RECALLED = 5

_RECALL_SECONDS = 60
"""A process's first recall reads the whole book."""
_SLACK_SECONDS = 1

_log = logging.getLogger("tradelore")


class Consultation:
    """An analyst is not trusted to keep its deadline, nor its schema."""

    def __init__(self, service: Service, analyst: Analyst, account: str, brief: Brief) -> None:
        self.brief = brief
        self._service = service
        self._analyst = analyst
        self._account = account
        self._deadline = time.monotonic() + _RECALL_SECONDS
        self._answer: Brief | None = None
        self._done = threading.Event()
        threading.Thread(target=self._consult, name="tradelore-analyst", daemon=True).start()

    def result(self, *, wait: bool) -> Brief | None:
        """None for as long as it may still come."""
        while wait and not self._done.wait(0.1) and time.monotonic() < self._deadline:
            pass
        if self._answer is None and time.monotonic() >= self._deadline:
            return self._without(f"it did not answer within {self._analyst.timeout_seconds:g} seconds")
        return self._answer

    def _consult(self) -> None:
        try:
            self._answer = self._analysed()
        except TradeloreError as error:
            self._answer = self._without(str(error))
        except Exception as error:  # noqa: BLE001 - Whatever went wrong, there is no trade.
            _log.exception("The analyst failed")
            self._answer = self._without(f"it failed with {type(error).__name__}")
        self._done.set()

    def _analysed(self) -> Brief:
        signal = self.brief.signal
        setup = {name: getattr(signal, name) for name in ("symbol", "side", "volatility", "trend")}
        request = RecallRequest.parse(
            setup | {"signal": signal.name, "account": self._account, "limit": RECALLED}
        )
        recall = self._service.call(RECALL, request)
        recalled = tuple(each.trade for each in recall.episodes)
        self._deadline = time.monotonic() + self._analyst.timeout_seconds + _SLACK_SECONDS
        analysis = self._analyst.analyse(
            Case(signal=signal, base_rate=recall.base_rate, in_regime=recall.in_regime, recalled=recalled)
        )
        if analysis.proposal:
            analysis = replace(
                analysis, proposal=Proposal.parse(vars(analysis.proposal), source="its proposal")
            )
        return self.brief._replace(
            analysis=analysis, recalled=tuple((each.account, each.id) for each in recalled)
        )

    def _without(self, fault: str) -> Brief:
        return self.brief._replace(analysis=Analysis(analyst=self._analyst.name, proposal=None, fault=fault))
