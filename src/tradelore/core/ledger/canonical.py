"""Canonical JSON: sorted keys, no spaces, UTF-8.

It only decides which bytes are written. Hashes are always taken over the bytes as stored.
"""

import json
from hashlib import sha256

import msgspec

canonical_bytes = msgspec.json.Encoder(order="sorted").encode


def stable_text(document: object) -> str:
    """For text that later releases must derive again, whatever a library then makes of a float."""
    return json.dumps(document, sort_keys=True, separators=(",", ":"), allow_nan=False)


def fingerprint(document: object) -> str:
    return sha256(stable_text(document).encode()).hexdigest()[:12]
