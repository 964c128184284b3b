"""Ids for trades whose files give none that lasts.

Books store these ids, so the recipe must never change: a new one would import every trade again.
"""

from decimal import Decimal
from hashlib import blake2b


def fingerprint(*values: str | Decimal | None) -> str:
    """Sixteen hex digits. Numbers count to 12 significant digits, which survive a spreadsheet."""
    parts = [f"{float(value):.12g}" if isinstance(value, Decimal) else value or "" for value in values]
    return blake2b("\x1f".join(parts).encode(), digest_size=8).hexdigest()


class Occurrences:
    """Numbers the repeats of a fingerprint, since identical rows of one file are separate trades."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def next(self, digest: str) -> int:
        """1 the first time. Each distinct fingerprint takes about 100 bytes."""
        key = int(digest, 16)
        count = self._counts[key] = self._counts.get(key, 0) + 1
        return count
