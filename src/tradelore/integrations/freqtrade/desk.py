"""Decides when the gate is asked, and holds freqtrade to the answer.

freqtrade repeats an entry on every loop for as long as its signal candle is the newest. A refusal stands
for that candle. Leave is good for one order, placed straight away: a halt may come at any time, so leave
that was not used is given back, and a later order needs a new intent.
"""

import threading
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from tradelore.client.book import Book
from tradelore.core.domain.errors import BookError
from tradelore.integrations.bots.log import BotLog, logger
from tradelore.integrations.freqtrade.candles import RegimeReader
from tradelore.integrations.freqtrade.entries import Entry
from tradelore.integrations.freqtrade.journal import Journal

_FLOAT_ERROR = 1e-9
_UNUSED_ADD_PAUSE = timedelta(minutes=1)
_PAUSE_IN_DEADLINES = 5
"""After the book failed to answer. Waiting for it then takes a bounded share of the loop that runs exits."""


@dataclass(frozen=True, slots=True)
class _Answer:
    entry: Entry
    stake: float
    """Zero for a refusal."""
    intent_id: str


@dataclass(frozen=True, slots=True)
class _Offer:
    entry: Entry
    answer: _Answer | None
    """None if the gate is still to be asked."""


class _Thread(threading.local):
    """A forced entry runs on another thread than the bot's loop."""

    offer: _Offer | None = None
    leave: _Answer | None = None


class Desk:
    def __init__(
        self, book: Book, journal: Journal, log: BotLog, account: str, deadline_seconds: float
    ) -> None:
        self._book = book
        self._journal = journal
        self._log = log
        self._account = account
        self._deadline_seconds = deadline_seconds
        self._standing: dict[object, _Answer] = {}
        """For each entry, the refusal or the unused leave that it last got."""
        self._regimes: defaultdict[str, RegimeReader] = defaultdict(RegimeReader)
        self._outage: tuple[datetime, str] | None = None
        self._lock = threading.RLock()
        self._thread = _Thread()

    def tick(self, now: datetime, *, beat: bool) -> None:
        """Never waits, either for the book or for a forced entry that is asking it."""
        if self._lock.acquire(blocking=False):
            try:
                self._settle(now)
                if beat:
                    self._journal.beat(now)
            finally:
                self._lock.release()

    def withdraw_offer(self) -> None:
        self._thread.offer = None

    def offer(self, entry: Entry) -> float:
        """The stake that a new position may have. Nothing goes out without `confirm`."""
        with self._lock:
            earlier = self._earlier(entry)
            if earlier and not earlier.stake:
                return 0.0
            if earlier:
                # The strategy turned this entry down before. The gate is asked again only once it agrees.
                self._thread.offer = _Offer(entry, None)
                share = min(1.0, earlier.stake / earlier.entry.stake)
                return max(entry.stake * share, entry.min_stake or 0)
            answer = self._ask(entry)
            self._thread.offer = _Offer(entry, answer) if answer else None
            return answer.stake if answer else 0.0

    def confirm(self, pair: str, side: str, value: float, now: datetime) -> bool:
        """Whether an order of this value is within the leave given for it."""
        offer, self._thread.offer = self._thread.offer, None
        if offer is None or (offer.entry.pair, offer.entry.side) != (pair, side):
            logger.error("Refused %s %s: the gate was not asked about its stake.", pair, side)
            return False
        with self._lock:
            answer = offer.answer or self._ask(replace(offer.entry, at=now))
            if answer is None:
                return False
            stake = value / offer.entry.leverage
            if not stake <= answer.stake * (1 + _FLOAT_ERROR):
                logger.warning(
                    "Refused %s: its stake of %g is above the %g granted.",
                    offer.entry.words,
                    stake,
                    answer.stake,
                )
                return False
            return True

    def add(self, entry: Entry) -> float:
        """The stake that an add may have. freqtrade has no confirming step for adds."""
        with self._lock:
            earlier = self._earlier(entry)
            if earlier and (not earlier.stake or entry.at - earlier.entry.at < _UNUSED_ADD_PAUSE):
                return 0.0
            answer = self._ask(entry)
            return answer.stake if answer else 0.0

    def _earlier(self, entry: Entry) -> _Answer | None:
        if self._thread.leave:
            self._settle(entry.at)
        answer = self._standing.get(entry.key)
        return answer if answer and entry.candle and answer.entry.candle == entry.candle else None

    def _settle(self, now: datetime) -> None:
        """By now this thread's last leave has either become an order or never will."""
        self._journal.update(now)
        leave, self._thread.leave = self._thread.leave, None
        if leave and self._journal.abandon(leave.intent_id):
            self._stand(leave)

    def _stand(self, answer: _Answer) -> None:
        pair, candle = answer.entry.pair, answer.entry.candle
        self._standing = {
            key: each
            for key, each in self._standing.items()
            if each.entry.pair != pair or each.entry.candle == candle
        } | {answer.entry.key: answer}

    def _ask(self, entry: Entry) -> _Answer | None:
        """None unless the entry may go out."""
        if self._outage and entry.at < self._outage[0]:
            self._log.unanswered(entry, self._outage[1])
            return None
        try:
            self._journal.require_recorded(entry.at, self._deadline_seconds)
        except BookError as error:
            self._pause(entry, f"The book may lack some of this bot's outcomes ({error}).")
            return None
        regime = self._regimes[entry.pair].regime(entry.strategy, entry.pair)
        verdict = self._book.gate(account=self._account, **entry.terms(), **regime._asdict())
        if verdict.verdict_id is None:
            self._journal.release(verdict.intent_id)  # The book may have allowed it, and the reply been lost.
            self._pause(entry, verdict.rationale)
            return None
        self._log.verdict(entry, verdict)
        answer = _Answer(entry, float(verdict.stake), verdict.intent_id)
        if not verdict.allow:
            self._stand(answer)
            return None
        self._standing.pop(entry.key, None)
        self._journal.expect(answer.intent_id, entry)
        self._thread.leave = answer
        return answer

    def _pause(self, entry: Entry, cause: str) -> None:
        self._outage = entry.at + timedelta(seconds=self._deadline_seconds * _PAUSE_IN_DEADLINES), cause
        self._log.unanswered(entry, cause)
