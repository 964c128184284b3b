"""Signals, analyses and references under the Trading Echo Lattice's keys."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from tradelore.core.domain.values import from_microseconds
from tradelore.core.domain.wire import time_text
from tradelore.core.lattice.analysis import HINDSIGHT
from tradelore.core.lattice.signals import TYPES, Signal, stamp

SYSTEM = "Tradelore"
"""A crystal is ours only if its `_meta` says so."""

_VERSION = "1"
_KIND = "signal_performance"
_ANY = "*"


class Crystal(NamedTuple):
    key: str
    value: str
    """Blank if the key must not exist."""
    indexes: str
    """The lists that name the key, one a line."""


def signal_crystals(namespace: str, signal: Signal, changed_at: int) -> Iterator[Crystal]:
    """One for each type. A signal with no time has no key, and is in the lattice that it was pulled from."""
    if signal.bar is None:
        return
    instrument, timeframe, direction = _part(signal.instrument), signal.timeframe, signal.direction
    data = {
        "Date": time_text(from_microseconds(signal.bar.opened_at)),
        **signal.prices,
        "fdbb": int(direction == "B"),
        "fdbs": int(direction == "S"),
        **{flag: int(is_set) for flag, is_set in signal.flags.items()},
        **({"target": signal.target} if signal.target else {}),
    }
    for type in TYPES:
        key = f"signal:{instrument}:{timeframe}:{type}:{signal.id}"
        if not signal.is_a(type):
            yield Crystal(f"{namespace}:{key}", "", "")
            continue
        body = {
            "instrument": signal.instrument,
            "timeframe": timeframe,
            "signal_type": type,
            "direction": direction,
            "timestamp": signal.id,
            "data": data,
        }
        indexes = (
            "index",
            f"index:{instrument}",
            f"timeframe:{timeframe}",
            f"type:{type}",
            f"direction:{direction}",
        )
        yield _crystal(namespace, key, body, indexes, changed_at, bar=signal.bar)


def analysis_crystal(namespace: str, analysis: dict[str, Any], filed_at: int) -> Crystal:
    instrument = _part(analysis["instrument"] or _ANY)
    key = f"analysis:{instrument}:{analysis['timeframe'] or _ANY}:{_KIND}:{stamp(filed_at)}"
    indexes = ("analysis:index", f"analysis:{instrument}", f"analysis:type:{_KIND}")
    return _crystal(namespace, key, analysis, indexes, filed_at, analysis_type=_KIND)


def references(instruments: dict[str, list[str]]) -> dict[str, dict[str, Any]]:
    return {
        "system_info": {"name": SYSTEM, "warning": HINDSIGHT},
        "instruments_reference": {"instruments": instruments},
        "signal_types_reference": {type: {"flags": flags} for type, flags in TYPES.items()},
    }


def reference_crystals(namespace: str, instruments: dict[str, list[str]], now: int) -> Iterator[Crystal]:
    for name, body in references(instruments).items():
        yield _crystal(namespace, f"knowledge:{name}", body, ("knowledge:index",), now)


def _crystal(
    namespace: str, key: str, body: dict[str, Any], indexes: tuple[str, ...], at: int, **more: object
) -> Crystal:
    meta = {"created_at": time_text(from_microseconds(at)), "system": SYSTEM, "version": _VERSION}
    value = msgspec.json.encode(body | {"_meta": meta | {"namespace": namespace, **more}}).decode()
    return Crystal(f"{namespace}:{key}", value, "\n".join(f"{namespace}:{index}" for index in indexes))


def _part(instrument: str) -> str:
    """No instrument can spell another key."""
    return "%69ndex" if instrument == "index" else instrument.replace("%", "%25").replace(":", "%3A")
