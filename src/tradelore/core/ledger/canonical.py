"""Canonical JSON: sorted keys, no spaces, UTF-8, no NaN.

It only decides which bytes are written. Hashes are always taken over the bytes as stored.
"""

import json

_ENCODER = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False, check_circular=False
)


def canonical_bytes(value: object) -> bytes:
    return _ENCODER.encode(value).encode()
