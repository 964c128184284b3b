"""Memory as MessagePack. Floats keep their bits, so a stored fold continues as if never interrupted."""

from collections.abc import Mapping
from dataclasses import fields
from operator import attrgetter
from types import GenericAlias

from msgspec import msgpack

from tradelore.core.gate.memory import Cell, CellKey, Order, SignalMemory, Unit

HEAD: CellKey = ("*", "")
"""The row that holds what a signal's cells have in common."""

_encode = msgpack.Encoder(order="sorted").encode
_cell_values = attrgetter(*Cell.__slots__)
_decode_cell = msgpack.Decoder(GenericAlias(tuple, tuple(field.type for field in fields(Cell)))).decode
_decode_head = msgpack.Decoder(tuple[tuple[Unit, ...], dict[str, list[float]], int, Order]).decode
_decode_snapshot = msgpack.Decoder(list[tuple[CellKey, bytes]]).decode


def to_rows(memory: SignalMemory) -> dict[CellKey, bytes]:
    rows = {key: _encode(_cell_values(cell)) for key, cell in memory.cells.items()}
    rows[HEAD] = _encode((memory.units, memory.scales, memory.size, memory.last))
    return rows


def from_rows(rows: Mapping[CellKey, bytes]) -> SignalMemory:
    if HEAD not in rows:
        return SignalMemory()
    cells = {key: Cell(*_decode_cell(state)) for key, state in rows.items() if key != HEAD}
    return SignalMemory(cells, *_decode_head(rows[HEAD]))


def to_snapshot(memory: SignalMemory) -> bytes:
    return _encode(sorted(to_rows(memory).items()))


def from_snapshot(snapshot: bytes) -> SignalMemory:
    return from_rows(dict(_decode_snapshot(snapshot)))
