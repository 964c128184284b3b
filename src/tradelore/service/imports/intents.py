"""Tells whether a broker's comment names an intent, for feeds that have no better place for its id."""

from tradelore.core.domain.trade import Trade
from tradelore.core.domain.values import to_microseconds
from tradelore.core.gate.rules.limit import MINUTE
from tradelore.service.labels import verdict_behind
from tradelore.service.service import Service

_CLOCK_SKEW = 5 * MINUTE


def follows_intent(service: Service, trade: Trade) -> bool:
    """Whether `trade.intent_id` was logged, for this symbol and side, before the trade was opened."""
    if trade.opened_at is None:
        return False
    with service.reading() as work:
        logged = verdict_behind(work.session, trade)
    return logged is not None and logged.recorded_at <= to_microseconds(trade.opened_at) + _CLOCK_SKEW
