"""Which of a book's keys an auditor has reason to believe."""

from base64 import b64decode
from collections.abc import Sequence
from itertools import pairwise

from tradelore.core.ledger.notes import PublicKey, succession


def is_endorsed(key: PublicKey, endorsement: str | None, previous: PublicKey) -> bool:
    return endorsement is not None and previous.verifies(succession(key), b64decode(endorsement))


def trusted_keys(chain: Sequence[tuple[str, str | None]], pinned: PublicKey | None) -> list[PublicKey]:
    """The pinned key and the unbroken line of its successors. With none pinned, the book's own word is taken.

    `chain` has each key with its endorsement, oldest first.
    """
    keys = [(PublicKey.parse(key), endorsement) for key, endorsement in chain]
    trusted = [key for key, _ in keys if pinned in (None, key)]
    for (previous, _), (key, endorsement) in pairwise(keys):
        if previous in trusted and key not in trusted and is_endorsed(key, endorsement, previous):
            trusted.append(key)
    return trusted
