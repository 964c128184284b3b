"""The index's tables, in SQL that both databases take."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from hashlib import sha256

import msgspec

from tradelore.store.contract import Session, marks, rows_among
from tradelore.store.search.contract import Database, UnsoundIndexError
from tradelore.store.search.entries import Entry, Use
from tradelore.store.search.sources import Place
from tradelore.store.search.terms import terms_of

FORMAT = 1
"""Raise it with any change to the tables, or to how a record becomes terms. Every index is then rebuilt."""


@dataclass(frozen=True, slots=True, kw_only=True)
class State:
    """It commits with the rows that it describes."""

    format: int = FORMAT
    place: Place = Place(0)  # noqa: RUF009
    seen: int = 0
    root: str = ""
    """Of the log's first `seen` events, which is the newest book that any entry was read from."""
    scrubbed: int = 0
    """No byte is left of the texts that were erased up to this event."""
    last_passage: int = 0
    model: str = ""
    embedded: int = 0
    """The passages up to this one have a vector from `model`."""

    def embedded_by(self, model: str) -> int:
        return self.embedded if model == self.model else 0

    def lag(self, size: int) -> int:
        return max(0, size - (self.place.batch or self.place.cursor))


def state_of(session: Session | None) -> State:
    row = session.one("SELECT document FROM state") if session else None
    if row is None:
        return State()
    try:
        state = msgspec.json.decode(row[0], type=State)
    except (msgspec.DecodeError, TypeError) as error:
        raise UnsoundIndexError("the search index is damaged") from error
    if state.format != FORMAT:
        raise UnsoundIndexError("the search index is from another version of Tradelore")
    return state


def save(session: Session, state: State) -> None:
    session.run("DELETE FROM state")
    session.run("INSERT INTO state VALUES (?)", (msgspec.json.encode(state).decode(),))


def following(session: Session, sources: Iterable[str]) -> set[str]:
    return {
        each for (each,) in rows_among(session, "SELECT source FROM entries WHERE follows IN ({})", sources)
    }


def holding(session: Session, texts: Collection[int]) -> set[str]:
    """The sources that hold any of these texts. It reads every entry, as an erasure reads every text."""
    rows = session.stream("SELECT source, texts FROM entries") if texts else ()
    return {source for source, ids in rows if any(int(id) in texts for id in ids.split())}


def put(
    database: Database, session: Session, state: State, sources: Iterable[str], uses: Collection[Use]
) -> State:
    """Replace all that these sources had. A passage that stays keeps its vector."""
    before = rows_among(session, "DELETE FROM entries WHERE source IN ({}) RETURNING passage", sources)
    digests = {use.passage: sha256(use.passage.encode()).digest()[:16] for use in uses}
    known = rows_among(session, "SELECT digest, id FROM passages WHERE digest IN ({})", digests.values())
    ids: dict[bytes, int] = dict(known)
    oldest_first = dict.fromkeys(use.passage for use in sorted(uses, key=lambda use: use.entry.known_at))
    new = list(enumerate((each for each in oldest_first if digests[each] not in ids), state.last_passage + 1))
    ids |= {digests[passage]: id for id, passage in new}
    session.run_many("INSERT INTO passages VALUES (?, ?, ?)", ((id, digests[each], each) for id, each in new))
    database.add_words(session, [(id, terms_of(passage)) for id, passage in new])
    session.run_many(
        f"INSERT INTO entries VALUES (?, {marks(len(Entry._fields))})",
        ((ids[digests[use.passage]], *use.entry) for use in uses),
    )
    session.run_many(
        "DELETE FROM passages WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM entries WHERE passage = ?1)",
        ((id,) for id in {id for (id,) in before} - set(ids.values())),
    )
    return replace(state, last_passage=state.last_passage + len(new))


def passages_after(session: Session, id: int, limit: int) -> list[tuple[int, str]]:
    return session.all("SELECT id, body FROM passages WHERE id > ? ORDER BY id LIMIT ?", (id, limit))


def count_after(session: Session | None, id: int) -> int:
    return int(session.all("SELECT count(*) FROM passages WHERE id > ?", (id,))[0][0]) if session else 0
