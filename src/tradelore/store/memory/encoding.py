"""Memory as stored text. Floats survive exactly, so a stored fold continues as if never interrupted."""

import json
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from hashlib import sha256
from typing import Any

from tradelore.core.gate.memory import Cell, CellKey, Mark, SignalMemory, Totals
from tradelore.core.gate.policy import MemorySettings
from tradelore.core.ledger.canonical import canonical_bytes

HEAD: CellKey = ("*", "")
"""The row that holds what a signal's cells have in common."""

_ENCODER = json.JSONEncoder(separators=(",", ":"), sort_keys=True, check_circular=False, default=str)


@lru_cache(maxsize=32)
def lens_of(settings: MemorySettings) -> str:
    return sha256(canonical_bytes(settings.model_dump(mode="json"))).hexdigest()[:8]


def to_rows(memory: SignalMemory) -> dict[CellKey, str]:
    rows = {
        key: _ENCODER.encode([getattr(cell, name) for name in Cell.__slots__])
        for key, cell in memory.cells.items()
    }
    rows[HEAD] = _ENCODER.encode([memory.units, memory.scales, memory.size, memory.last])
    return rows


def from_rows(rows: Mapping[CellKey, str]) -> SignalMemory:
    if HEAD not in rows:
        return SignalMemory()
    units, scales, size, last = json.loads(rows[HEAD])
    cells = {key: _cell(*json.loads(state)) for key, state in rows.items() if key != HEAD}
    return SignalMemory(cells, tuple(units), scales, size, tuple(last))


def to_snapshot(memory: SignalMemory) -> str:
    return "\n".join("\t".join((*key, state)) for key, state in sorted(to_rows(memory).items()))


def from_snapshot(snapshot: str) -> SignalMemory:
    lines = (line.split("\t") for line in snapshot.split("\n"))
    return from_rows({(volatility, symbol): state for volatility, symbol, state in lines})


def _cell(*values: Any) -> Cell:
    cell = Cell(*values)
    cell.net = _money(cell.net)
    cell.at_peak = Totals(cell.at_peak[0], cell.at_peak[1], _money(cell.at_peak[2]))
    cell.worst = list(map(Mark._make, cell.worst))
    cell.last_losses = list(map(Mark._make, cell.last_losses))
    return cell


def _money(amounts: Mapping[str, Any]) -> dict[str, Decimal]:
    return {currency: Decimal(amount) for currency, amount in amounts.items()}
