"""Records as the index holds them: passages, each with an entry that the filters read."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from tradelore.core.domain.symbols import canonical_signal, canonical_symbol
from tradelore.store import log
from tradelore.store.contract import Session
from tradelore.store.rows import Texts
from tradelore.store.search.records import Record, records_of
from tradelore.store.search.terms import passages_of


class Entry(NamedTuple):
    source: str
    kind: str
    record: str
    account: str | None
    symbol_key: str | None
    side: str | None
    signal_key: str | None
    known_at: int
    is_blocked: int
    follows: str | None
    texts: str
    """The ids of the texts behind it, by which it is found when one is erased."""


class Use(NamedTuple):
    entry: Entry
    passage: str


def uses_of(session: Session, sources: Iterable[str]) -> dict[Use, Record]:
    records = list(records_of(session, sources))
    texts = log.texts(session, (id for each in records for part in each.writings for _, id in part.texts))
    return {use: record for record in records for use in _uses(record, texts)}


def _uses(record: Record, texts: Texts) -> Iterator[Use]:
    account, symbol, side, signal = record.setup
    for writing in record.writings:
        written = {id: lead + _readable(body) for lead, id in writing.texts if (body := texts.get(id))}
        if not written and not writing.ending:
            continue
        entry = Entry(
            *(record.source, record.kind, record.id, account),
            *(symbol and canonical_symbol(symbol), side, signal and canonical_signal(signal)),
            known_at=writing.known_at,
            is_blocked=int(record.kind == "intent" and record.status == "block"),
            follows=record.follows,
            texts=" ".join(map(str, written)),
        )
        for passage in passages_of("\n".join([*written.values(), writing.ending])):
            yield Use(entry, passage)


def _readable(text: str) -> str:
    """A decision that was given as JSON may spell every letter of another alphabet as an escape."""
    if text.startswith("{") and "\\u" in text:
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.encode(msgspec.json.decode(text)).decode()
    return text
