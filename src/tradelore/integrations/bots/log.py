"""What the gate writes in the bot's log. The bot itself gives no reason for an entry that is not made."""

import logging
import time
from collections import Counter
from datetime import datetime
from decimal import Decimal
from typing import Protocol

from tradelore.core.domain.errors import TradeloreError
from tradelore.core.domain.wording import money
from tradelore.core.gate.verdict import Evidence, Reason, Verdict

logger = logging.getLogger("tradelore")

_REPEAT_SECONDS = 600
_MAX_REMEMBERED = 1000
_EVIDENCE_SHOWN = 3


class Entry(Protocol):
    @property
    def words(self) -> str: ...

    @property
    def stake(self) -> Decimal | float: ...

    @property
    def candle(self) -> datetime | None: ...


class BotLog:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        """Verdicts by action, and entries refused for a `fault`."""
        self._said_at: dict[str, float] = {}

    def verdict(self, entry: Entry, verdict: Verdict) -> None:
        self.counts[verdict.action] += 1
        granted, asked = (
            money(each, verdict.currency, signed=False) for each in (verdict.stake, entry.stake)
        )
        head = {
            "allow": f"Allowed {entry.words} at {granted}.",
            "resize": f"Resized {entry.words} from {asked} to {granted}.",
            "block": f"Refused {entry.words}.",
        }[verdict.action]
        parts = [head, verdict.rationale, *map(_reason, verdict.reasons)]
        if verdict.reasons and verdict.evidence:
            parts.append(f"Worst trades: {'; '.join(map(_trade, verdict.evidence[:_EVIDENCE_SHOWN]))}.")
        logger.info("%s Verdict %s.", " ".join(parts), verdict.verdict_id)

    def unanswered(self, entry: Entry, cause: str) -> None:
        self.counts["fault"] += 1
        if self._is_news(f"{entry.words} {entry.candle}"):
            logger.warning(
                "Refused %s. %s Rule memory_unavailable: lifts when the book answers again.",
                entry.words,
                cause,
            )

    def fault(self, error: Exception) -> None:
        self.counts["fault"] += 1
        is_ours = isinstance(error, TradeloreError)
        cause = str(error) if is_ours else f"{type(error).__name__}: {error}"
        if self._is_news(cause):
            logger.error("Refusing entries: %s. Exits go on.", cause, exc_info=None if is_ours else error)

    def _is_news(self, subject: str) -> bool:
        """A bot may repeat a refused entry on every loop."""
        now = time.monotonic()
        if subject in self._said_at and now - self._said_at[subject] < _REPEAT_SECONDS:
            return False
        if len(self._said_at) >= _MAX_REMEMBERED:
            self._said_at.clear()
        self._said_at[subject] = now
        return True


def _reason(reason: Reason) -> str:
    observed, limit = (
        f"{each:.4g}" if isinstance(each, float) else each for each in (reason.observed, reason.limit)
    )
    figures = "" if observed is None else f", {observed} against a limit of {limit}"
    at = f" ({reason.lifts_at:%Y-%m-%d %H:%M:%S} UTC)" if reason.lifts_at else ""
    return f"Rule {reason.code}{figures}: lifts {reason.lifts}{at}."


def _trade(trade: Evidence) -> str:
    return f"{trade.symbol} {money(trade.pnl, trade.currency)} on {trade.closed_at:%Y-%m-%d %H:%M}"
