"""Asks the gate about an entry. It never raises: whatever fails, the answer is that nothing may open."""

from typing import Any, NamedTuple

from tradelore.core.gate.limits import MAX_RESERVATION_SECONDS
from tradelore.core.gate.verdict import Verdict
from tradelore.integrations.backtrader.entries import Entry
from tradelore.integrations.backtrader.journal import Journal
from tradelore.integrations.backtrader.run import Run
from tradelore.integrations.backtrader.wishes import Wish
from tradelore.integrations.bots.log import BotLog


class Answer(NamedTuple):
    granted: float
    verdict: Verdict | None
    reason: str


class Asker:
    def __init__(self, broker: Any, run: Run, journal: Journal, log: BotLog) -> None:
        self._broker, self._run, self._journal, self._log = broker, run, journal, log

    def ask(self, wish: Wish, size: float, *, is_add: bool) -> Answer:
        try:
            entry = self._entry(wish, size)
            self._journal.require_recorded()
            # A backtest's market order waits for the next bar.
            rests = self._run.provenance != "reported" or not wish.is_at_market
            verdict = self._run.book.gate(
                **entry.terms(),
                account=self._run.account,
                currency=self._run.currency,
                adds_to=self._open_trade(entry) if is_add else None,
                reserve_seconds=MAX_RESERVATION_SECONDS if rests else None,
            )
            granted = entry.granted(verdict)
            if verdict.verdict_id is None:
                self._log.unanswered(entry, verdict.rationale)
            else:
                self._log.verdict(entry, verdict)
            # Less than one unit was granted, or the book may have allowed it and the reply been lost.
            if not granted and (verdict.allow or verdict.verdict_id is None):
                self._journal.release(verdict.intent_id)
        except Exception as error:  # noqa: BLE001 - Whatever went wrong, the entry is refused.
            self._log.fault(error)
            return Answer(0, None, f"The gate could not be asked: {str(error) or type(error).__name__}")
        return Answer(granted, verdict, verdict.rationale)

    def _entry(self, wish: Wish, size: float) -> Entry:
        stated = None if wish.is_at_market else wish.terms.get("price") or wish.terms.get("plimit")
        return Entry(
            feed=wish.feed,
            scheme=self._broker.getcommissioninfo(wish.terms["data"]),
            side="long" if wish.way > 0 else "short",
            signal=wish.said.get("signal") or self._run.name,
            size=size,
            price=stated or wish.feed.price,
            said=wish.said,
            candle=self._run.now(),
        )

    def _open_trade(self, entry: Entry) -> str | None:
        found = self._run.book.trades(
            account=self._run.account, symbol=entry.feed.symbol, side=entry.side, limit=10
        )
        return next((trade.id for trade in found if trade.status in ("open", "partial")), None)
