"""What the index needs from a database and from a model."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from tradelore.core.domain.errors import BookError
from tradelore.store.contract import Session

WAIT_SECONDS = 60
"""For a reader, and for work that may not give up, such as an erasure."""

Vector = Sequence[float]
Ranking = list[tuple[int, float]]
"""Passages with their scores, best first."""


class BusyIndexError(BookError):
    """Another thread or process is writing it."""


class UnsoundIndexError(BookError):
    """It is damaged, of another format, or of another log. Emptying it mends that."""


class ForbiddenIndexError(BookError):
    """This process may not keep it where it belongs."""


class Clause(NamedTuple):
    sql: str
    values: Sequence[Any]


class Model(Protocol):
    @property
    def id(self) -> str:
        """Vectors can be compared only if they came from models with the same id."""

    def embed(self, texts: Sequence[str]) -> list[Vector]: ...


class Embedder(Protocol):
    def load(self, *, may_download: bool = False) -> Model:
        """Raises a BookError that names the fix."""


class Database(Protocol):
    """In a ranking, `wanted` is a condition on a passage's `id`, and applies before `limit` does."""

    @property
    def name(self) -> str: ...

    def read(self) -> AbstractContextManager[Session | None]:
        """None while there is no index."""

    def write(self, wait_seconds: float) -> AbstractContextManager[Session]:
        """The index's one write transaction. Creates the tables if need be."""

    def add_words(self, session: Session, passages: Sequence[tuple[int, list[str]]]) -> None:
        """A passage's words and vector go when it is deleted."""

    def matching(self, session: Session, terms: Sequence[str], wanted: Clause, limit: int) -> Ranking:
        """By BM25, the passages that have any of the terms."""

    def require_vectors(self) -> None:
        """Raises a BookError that names the fix."""

    def add_vectors(self, session: Session, vectors: Sequence[tuple[int, Vector]]) -> None:
        """Each takes the place of the one that its passage had."""

    def nearest(self, session: Session, vector: Vector, last: int, wanted: Clause, limit: int) -> Ranking:
        """By cosine, of the passages up to `last`. It reads all: an approximate index would lose hits."""

    def scrub(self) -> None:
        """Clear away the bytes of deleted passages."""

    def empty(self) -> None:
        """Drop everything, in whatever state it is."""

    def close(self) -> None: ...


SCHEMA = """
CREATE TABLE state (document TEXT NOT NULL);

CREATE TABLE passages (id BIGINT PRIMARY KEY, digest BLOB NOT NULL UNIQUE, body TEXT NOT NULL);

CREATE TABLE entries (
    passage BIGINT NOT NULL,
    source TEXT NOT NULL,
    kind TEXT NOT NULL,
    record TEXT NOT NULL,
    account TEXT,
    symbol_key TEXT,
    side TEXT,
    signal_key TEXT,
    known_at BIGINT NOT NULL,
    is_blocked BIGINT NOT NULL,
    follows TEXT,
    texts TEXT NOT NULL
);
CREATE INDEX entries_by_passage ON entries (passage, known_at);
CREATE INDEX entries_by_source ON entries (source);
CREATE INDEX entries_that_follow ON entries (follows) WHERE follows IS NOT NULL;
"""
"""A passage is kept once, however many records hold it. An entry is one record's use of it."""
