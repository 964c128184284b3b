"""Whether a book can be read and written, and what it holds."""

from dataclasses import dataclass

from tradelore.service.service import Service
from tradelore.store import candles, configuration, log
from tradelore.store.selection import Picker


@dataclass(frozen=True, slots=True, kw_only=True)
class Health:
    events: int
    trades: int
    candles: int
    policy: str


def health_of(service: Service) -> Health:
    """Takes the write lock for a moment, and writes nothing."""
    with service.writing():
        pass
    with service.reading() as work:
        return Health(
            events=log.size(work.session),
            trades=Picker(work.session).count(),
            candles=candles.count(work.session),
            policy=configuration.active_policy(work.session).name,
        )
