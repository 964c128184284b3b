"""What `verify` checks about keys, checkpoints, timestamps and receipts."""

from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tradelore.core.domain.events import Event
from tradelore.core.ledger.notes import Checkpoint, PublicKey
from tradelore.core.ledger.trust import is_endorsed, trusted_keys
from tradelore.store import log, seals, verdicts
from tradelore.store.audit import BrokenLogError
from tradelore.store.contract import Session

CheckTimestamp = Callable[[bytes, bytes], bool]
"""Whether an RFC 3161 reply is a trusted authority's, for this message."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Kept:
    """What an auditor holds apart from the book."""

    checkpoints: Mapping[str, Checkpoint] = field(default_factory=dict)
    """By the name of their file."""
    receipts: Sequence[str] = ()
    key: PublicKey | None = None
    check_timestamp: CheckTimestamp | None = None


class Signatures:
    """Is shown each event in order, once it is in the replayed log."""

    def __init__(self, replayed: Session, kept: Kept) -> None:
        self._log = replayed
        self._kept = kept
        self._chain: list[tuple[str, str | None]] = []
        self.signed_events = self.checkpoints = self.timestamps = 0
        self.notes: list[str] = []

    def check(self, event: Event) -> None:
        if event.type == "key.added":
            self._check_key(event)
        elif event.type == "checkpoint.signed":
            self._check_checkpoint(event)
        elif event.type == "checkpoint.timestamped":
            self._check_timestamp(event)

    def against_kept(self) -> Iterator[str]:
        """The problems that only something kept elsewhere can show."""
        keys, size = trusted_keys(self._chain, self._kept.key), log.size(self._log)
        if self._kept.key and not keys:
            yield "the book does not have the given key"
        elif self._kept.key and str(keys[-1]) != self._chain[-1][0]:
            yield f"the book's key {self._chain[-1][0]} does not descend from the given one"
        elif self._kept.key and not self.signed_events:
            yield "the given key has signed nothing in this book"
        for name, kept in self._kept.checkpoints.items():
            if kept.origin != seals.origin(self._log):
                yield f"{name} is a checkpoint of another book, {kept.origin}"
            elif kept.size > size:
                yield f"the log has {size:,} events, but {name} signs {kept.size:,}: it was cut short"
            elif log.root(self._log, kept.size) != kept.root:
                yield f"the first {kept.size:,} events are not those that {name} signs: the log was rewritten"
            elif not kept.signer(trusted_keys(self._chain, None)):
                yield f"{name} is not signed by any of the book's keys"
        if unmatched := [
            receipt for receipt in self._kept.receipts if not verdicts.has_receipt(self._log, receipt)
        ]:
            first = unmatched[0].partition(":")[0]
            yield f"verdict {first} is missing or not as its receipt has it ({len(unmatched):,} in all)"

    def _check_key(self, event: Event) -> None:
        key, endorsement = PublicKey.parse(event.body["key"]), event.body["endorsement"]
        if self._chain and endorsement is None:
            self.notes.append(
                f"The key of event {event.sequence} replaced a lost one, so nothing endorses it."
            )
        elif self._chain and not is_endorsed(key, endorsement, PublicKey.parse(self._chain[-1][0])):
            raise BrokenLogError(f"the key of event {event.sequence} has a forged endorsement")
        self._chain.append((str(key), endorsement))

    def _check_checkpoint(self, event: Event) -> None:
        checkpoint = Checkpoint.parse(event.body["note"])
        is_of_this_log = (
            checkpoint.origin == seals.origin(self._log)
            and checkpoint.size == event.body["size"] < event.sequence
        )
        if not is_of_this_log or checkpoint.root != log.root(self._log, checkpoint.size):
            raise BrokenLogError(
                f"the checkpoint of event {event.sequence} signs other events: "
                f"one of {self.signed_events + 1} to {checkpoint.size} was changed"
            )
        if not checkpoint.signer([PublicKey.parse(self._chain[-1][0])]):
            raise BrokenLogError(f"the checkpoint of event {event.sequence} has a forged signature")
        self.checkpoints += 1
        self.signed_events = max(self.signed_events, checkpoint.size)

    def _check_timestamp(self, event: Event) -> None:
        note = log.event_at(self._log, event.body["checkpoint"]).body["note"]
        if self._kept.check_timestamp is None:
            unchecked = "The book has timestamps. They are checked only against an authority's certificate."
            self.notes += [unchecked] * (unchecked not in self.notes)
        elif self._kept.check_timestamp(note.encode(), b64decode(event.body["reply"])):
            self.timestamps += 1
        else:
            raise BrokenLogError(
                f"the timestamp of event {event.sequence} is not that authority's, for its checkpoint"
            )
