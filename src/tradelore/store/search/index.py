"""One book's index, which any number of threads and processes may bring up to date at once.

A writer takes the index's lock first and reads the book after. So it cannot write back a text that an
erasure has just removed, and it holds nothing of the book's while it waits.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import TypeVar

from tradelore.core.domain.errors import BookError, InputError
from tradelore.store import log
from tradelore.store.contract import Session, Store
from tradelore.store.search import sources, tables
from tradelore.store.search.contract import (
    WAIT_SECONDS,
    BusyIndexError,
    Database,
    Embedder,
    ForbiddenIndexError,
    Model,
    UnsoundIndexError,
)
from tradelore.store.search.entries import uses_of
from tradelore.store.search.sqlite import MemoryDatabase
from tradelore.store.search.tables import State

T = TypeVar("T")

SOURCES_A_STEP = 1000
PASSAGES_A_STEP = 32


class Index:
    """Nothing is opened or created before the first search."""

    def __init__(self, store: Store, database: Database, embedder: Embedder | None) -> None:
        self.database = self._kept = database
        self.embedder = embedder
        self.why_in_memory: str | None = None
        self._store = store
        self._turns: dict[int, threading.Lock] = {}

    def mended(self, work: Callable[[], T]) -> T:
        """Do `work`, and again on an empty index if this one proves unsound or out of reach."""
        try:
            return _emptying(self.database, work)
        except ForbiddenIndexError as error:
            if self.database is self._kept:
                self.database, self.why_in_memory = MemoryDatabase(), str(error)
            return _emptying(self.database, work)

    def model(self, *, may_download: bool = False) -> Model:
        """Raises an error that names the fix if there can be no vectors."""
        if self.embedder is None:
            raise InputError("mode: vector and hybrid search need embeddings; set TRADELORE_EMBEDDINGS=on")
        self.database.require_vectors()
        return self.embedder.load(may_download=may_download)

    def state(self) -> State:
        with self.database.read() as index:
            return tables.state_of(index)

    def lag(self) -> int:
        """Raises UnsoundIndexError if the index is of another log."""
        state = self.state()
        with self._store.read() as book:
            _require_same_log(book, state)
            return state.lag(log.size(book))

    def unembedded(self, model: Model) -> int:
        with self.database.read() as index:
            return tables.count_after(index, tables.state_of(index).embedded_by(model.id))

    def catch_up(self, model: Model | None, seconds: float) -> None:
        """Words first, then vectors. However short the time, it takes a step of each if the lock is free."""
        deadline = time.monotonic() + seconds

        def left() -> float:
            return max(0.0, deadline - time.monotonic())

        with suppress(BusyIndexError), self._turn(seconds):
            is_behind = self.lag() > 0
            while is_behind:
                is_behind = self._follow(self.database, SOURCES_A_STEP, left()) and left() > 0
            while model and self._embed(model, left) and left():
                pass

    def erase(self) -> None:
        """Remove what the book has erased, however far behind the index is."""
        try:
            for database in {self._kept, self.database}:
                _emptying(database, partial(self._erase, database))
        except BookError as error:
            raise BookError(
                f"the text is erased from the book, but a copy may be left, because {error}. "
                "Mend that and run this again, or delete the index"
            ) from error

    def close(self) -> None:
        for database in {self._kept, self.database}:
            database.close()

    def _erase(self, database: Database) -> None:
        with database.read() as index:
            exists = index is not None
        if exists:
            self._follow(database, 0, WAIT_SECONDS)

    def _follow(self, database: Database, most: int, wait_seconds: float) -> bool:
        """One step, and every erasure. Whether there is more to follow.

        No transaction on the book surrounds a query on the index, or it would claim that one's failure.
        """
        with database.write(wait_seconds) as index:
            state = tables.state_of(index)
            with self._store.read() as book:
                _require_same_log(book, state)
                size = log.size(book)
                erased = sources.erased_after(book, state.scrubbed) if state.seen else set()
                changed, place = sources.changed(book, state.place, most) if most else (set(), state.place)
            changed |= tables.holding(index, erased) | tables.following(index, changed)
            with self._store.read() as book:
                uses = uses_of(book, changed)
                state = replace(state, place=place, seen=log.size(book), root=log.root(book).hex())
            state = tables.put(database, index, state, changed, uses)
            tables.save(index, state if erased else replace(state, scrubbed=size))
        if erased:
            database.scrub()
            with database.write(WAIT_SECONDS) as index:
                tables.save(index, replace(tables.state_of(index), scrubbed=size))
        return place.cursor < size

    def _embed(self, model: Model, wait_seconds: Callable[[], float]) -> bool:
        """One step, with the model run outside the lock. Whether there was anything to do."""
        with self.database.read() as index:
            passages = [body for _, body in _next_passages(index, model)]
        if not passages:
            return False
        vectors = dict(zip(passages, model.embed(passages), strict=True))
        with self.database.write(wait_seconds()) as index:
            if ready := list(takewhile(lambda each: each[1] in vectors, _next_passages(index, model))):
                self.database.add_vectors(index, [(id, vectors[body]) for id, body in ready])
                tables.save(index, replace(tables.state_of(index), model=model.id, embedded=ready[-1][0]))
        return True

    @contextmanager
    def _turn(self, seconds: float) -> Iterator[None]:
        """Threads queue here, where waiting costs nothing. A lock held at a fork is the parent's."""
        turn = self._turns.setdefault(os.getpid(), threading.Lock())
        if not turn.acquire(timeout=seconds):
            raise BusyIndexError(f"{self.database.name} is busy")
        try:
            yield
        finally:
            turn.release()


def _emptying(database: Database, work: Callable[[], T]) -> T:
    try:
        return work()
    except UnsoundIndexError:
        database.empty()
        return work()


def _require_same_log(book: Session, state: State) -> None:
    if state.seen and (state.seen > log.size(book) or log.root(book, state.seen).hex() != state.root):
        raise UnsoundIndexError("the search index is of another book, or of this one before it was restored")


def _next_passages(index: Session | None, model: Model) -> list[tuple[int, str]]:
    embedded = tables.state_of(index).embedded_by(model.id)
    return tables.passages_after(index, embedded, PASSAGES_A_STEP) if index else []
