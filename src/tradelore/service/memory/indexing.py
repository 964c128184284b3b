"""Bringing the search index fully up to date, and saying how it stands."""

from dataclasses import dataclass

from tradelore.core.domain.wording import count
from tradelore.service.audit.replay import require_book
from tradelore.service.copies.founding import Bars, no_bars
from tradelore.service.service import Service
from tradelore.store import log
from tradelore.store.search import tables
from tradelore.store.search.contract import ForbiddenIndexError, Model, UnsoundIndexError
from tradelore.store.search.index import Index

_SECONDS_A_ROUND = 0.5


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    passages: int
    lag: int
    unembedded: int | None
    """None without embeddings."""
    why_in_memory: str | None

    def __str__(self) -> str:
        words = f"{count(self.lag, 'event')} behind the book" if self.lag else "up to date"
        if self.unembedded is None:
            vectors = "embeddings are off"
        else:
            vectors = f"{self.unembedded:,} without a vector" if self.unembedded else "each has a vector"
        return f"{count(self.passages, 'passage')}, {words}; {vectors}"


def catch_up(service: Service, bars: Bars = no_bars) -> Standing:
    """With all that the book holds now. Only this may download the model, and it does the words first."""
    require_book(service)
    index = service.index
    with service.reading() as work:
        size = log.size(work.session)
    index.mended(lambda: _words(index, size, bars))
    model = index.model(may_download=True) if index.embedder else None
    if model:
        index.mended(lambda: _vectors(index, model, bars))
    return _standing(index, model)


def search_health(service: Service) -> str:
    """Raises BookError if embeddings are switched on and cannot work. It indexes nothing."""
    index = service.index
    if not service.store.exists():
        return "no index yet; the first search will make one"
    try:
        return str(_standing(index, index.model() if index.embedder else None))
    except UnsoundIndexError:
        return "the index is damaged or stale; the next search will rebuild it"
    except ForbiddenIndexError as error:
        return f"each process will index in memory, because {error}"


def _words(index: Index, size: int, bars: Bars) -> None:
    progress, total = bars("Indexing words"), index.lag()
    while behind := index.state().lag(size):
        progress(max(0, 1 - behind / max(total, 1)))
        index.catch_up(None, _SECONDS_A_ROUND)
    progress(1)


def _vectors(index: Index, model: Model, bars: Bars) -> None:
    progress, total, last = bars("Embedding"), index.unembedded(model), index.state().last_passage
    while (behind := index.unembedded(model)) and index.state().embedded_by(model.id) < last:
        progress(max(0, 1 - behind / max(total, 1)))
        index.catch_up(model, _SECONDS_A_ROUND)
    progress(1)


def _standing(index: Index, model: Model | None) -> Standing:
    with index.database.read() as session:
        passages = tables.count_after(session, 0)
    unembedded = index.unembedded(model) if model else None
    return Standing(
        passages=passages, lag=index.lag(), unembedded=unembedded, why_in_memory=index.why_in_memory
    )
