"""Holds each row against the hash that was stored when it was written, which its own audit never does.

That hash leaves out the result, so the result is held against its copy in the other table.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

Row = Mapping[str, Any]

COLUMNS = ("record_id", "sequence_num", "content_hash", "prev_hash", "data_hash")

_HASHED = ("symbol", "direction", "strategy", "confidence", "reasoning")
_GENESIS = "0" * 64
_NOT_A_TRADE = "decision:"


def findings(
    records: Mapping[object, Row], episodes: Mapping[object, Row], links: Sequence[Row]
) -> dict[str, list[object]]:
    """Each kind of fault, with the ids that have it."""
    found: dict[str, list[object]] = defaultdict(list)
    hashes = {link.get("record_id"): link.get("content_hash") for link in links}
    for id, record in records.items():
        if id not in hashes:
            found["Trades with no stored hash, so they may have been added later"].append(id)
        elif hashes[id] not in _content_hashes(record):
            found["Trades that do not match their stored hash, imported as they now stand"].append(id)
        results = {row.get("pnl") for row in (record, episodes.get(id, {}))} - {None}
        if len(results) > 1:
            found["Trades whose two stored results differ, imported with the one in trade_records"].append(id)
    previous = _GENESIS
    for link in sorted(links, key=_place):
        id = link.get("record_id")
        if id not in records and not str(id).startswith(_NOT_A_TRADE):
            found["Trades that the audit chain names and trade_records no longer has"].append(id)
        expected = _digest(f"{link.get('prev_hash')}{link.get('content_hash')}")
        if (link.get("prev_hash"), link.get("data_hash")) != (previous, expected):
            found["Places where the audit chain is broken"].append(id)
        previous = str(link.get("data_hash"))
    return found


def _content_hashes(record: Row) -> list[str]:
    """SQLite stores a confidence of 1 as 1.0, and the hash was taken before that."""
    try:
        stated = {name: record.get(name) for name in _HASHED} | {
            "trade_id": record.get("id"),
            "timestamp": str(record.get("timestamp")),
            "market_context": json.loads(record.get("market_context") or "{}"),
        }
        whole = [{"confidence": int(stated["confidence"] or 0)}] if stated["confidence"] in (0, 1) else []
        return [_digest(json.dumps(stated | change, sort_keys=True)) for change in ({}, *whole)]
    except (ValueError, TypeError, RecursionError):
        return []


def _place(link: Row) -> int:
    number = link.get("sequence_num")
    return number if isinstance(number, int) else 0


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()
