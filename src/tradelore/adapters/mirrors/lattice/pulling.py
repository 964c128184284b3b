"""Reads the signals of an existing lattice. Only their numbers are taken, so no free text enters the book.

The Trading Echo Lattice stores one bar many times, under each type and each run, with no time of its own and
with whatever direction the run was given. Its analyses are wrong for sells, and are not read.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from typing import Any

import msgspec

from tradelore.adapters.mirrors.lattice.crystals import SYSTEM
from tradelore.adapters.mirrors.lattice.upstash import Upstash
from tradelore.core.domain.errors import InputError
from tradelore.core.domain.symbols import canonical_symbol
from tradelore.core.domain.values import MAX_MAGNITUDE
from tradelore.core.lattice.signals import (
    DIRECTIONS,
    NUMBERS,
    TYPES,
    Bar,
    Signal,
    direction_of,
    parse_instrument,
    parse_timeframe,
    signal_from,
    stamp,
)
from tradelore.core.ledger.canonical import fingerprint

MAX_ENTRIES = 1_000_000

_KEYS_A_PAGE = 5000
_VALUES_A_PAGE = 500
_REMARKS = {
    "repeated": "Index entries that repeat another",
    "missing": "Index entries whose key is gone",
    "unreadable": "Crystals left out as unreadable, or as no signal",
    "relabelled": "Crystals whose direction was corrected from their own bar",
    "unconfirmed": "Crystals with only a label for a direction, which may be wrong",
    "undated": "Signals with no bar time, left out of timeframe influence",
}


@dataclass(frozen=True, slots=True)
class Pulled:
    signals: list[Signal]
    warnings: list[str]


def pull(
    upstash: Upstash, namespace: str, instrument: str | None = None, timeframe: str | None = None
) -> Pulled:
    faults: Counter[str] = Counter()
    found: dict[tuple[str, str, str], Signal] = {}
    for value in _values(upstash, namespace, faults):
        try:
            signal = _signal(json.loads(value), faults)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            faults["unreadable"] += 1
            continue
        if signal.key[:2] == (
            canonical_symbol(instrument or signal.instrument),
            timeframe or signal.timeframe,
        ):
            found[signal.key] = found.get(signal.key, signal).completed_by(signal)
    faults["undated"] = sum(each.bar is None for each in found.values())
    return Pulled(
        list(found.values()),
        [f"{said}: {faults[kind]:,}." for kind, said in _REMARKS.items() if faults[kind]],
    )


def _values(upstash: Upstash, namespace: str, faults: Counter[str]) -> Iterator[str]:
    index, entries = f"{namespace}:index", list[str]()
    if (length := upstash.run("LLEN", index)) > MAX_ENTRIES:
        raise InputError(
            f"{index} has {length:,} entries, and the limit is {MAX_ENTRIES:,}; process its frames instead"
        )
    # Counted from the tail, which stays where it is while others push.
    for last in range(-1, -length - 1, -_KEYS_A_PAGE):
        entries[:0] = upstash.run("LRANGE", index, max(last - _KEYS_A_PAGE + 1, -length), last)
    unique = dict.fromkeys(entries)
    keys = [key for key in unique if key.startswith(f"{namespace}:signal:")]
    faults.update(repeated=len(entries) - len(unique), unreadable=len(unique) - len(keys))
    for first in range(0, len(keys), _VALUES_A_PAGE):
        values = upstash.run("MGET", *keys[first : first + _VALUES_A_PAGE])
        faults["missing"] += values.count(None)
        yield from (value for value in values if value is not None)


def _signal(crystal: Any, faults: Counter[str]) -> Signal:
    instrument, timeframe = parse_instrument(crystal["instrument"]), parse_timeframe(crystal["timeframe"])
    data, label = crystal["data"], crystal.get("direction")
    numbers = {
        name: float(value)
        for name in NUMBERS
        if isinstance(value := data.get(name), int | float) and abs(value) < MAX_MAGNITUDE
    }
    is_marked = not numbers.keys().isdisjoint(("fdbb", "fdbs", "fdb"))
    direction = direction_of(numbers) if is_marked else label
    if direction not in DIRECTIONS:
        raise ValueError
    numbers = dict.fromkeys(TYPES.get(crystal.get("signal_type"), ()), 1.0) | numbers
    signal = signal_from(instrument, timeframe, "", direction, numbers, _bar(crystal.get("_meta") or {}))
    faults.update(relabelled=int(direction != label), unconfirmed=int(not is_marked))
    if signal.bar:
        return replace(signal, id=stamp(signal.bar.opened_at))
    # Without prices, only the time of writing tells two signals with the same result apart.
    told_by = signal.likeness or (signal.target, str(crystal.get("timestamp")))
    return replace(signal, id=fingerprint(told_by))


def _bar(meta: Any) -> Bar | None:
    if meta.get("system") != SYSTEM:
        return None
    bar = msgspec.convert(meta["bar"], Bar)
    if not all(0 <= moment < MAX_MAGNITUDE for moment in astuple(bar)):
        raise ValueError
    return bar
