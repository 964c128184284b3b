"""The fills table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby, islice
from typing import Any

from tradelore.core.domain.fills import Fill, fold, opening_part
from tradelore.core.domain.lifecycle import Exit
from tradelore.core.domain.symbols import canonical_symbol
from tradelore.core.domain.trade import FILL_PREFIX
from tradelore.core.domain.values import SIMULATED, to_microseconds
from tradelore.store import log, trades
from tradelore.store.contract import Row, Session, upsert
from tradelore.store.rows import RowFormat

FORMAT = RowFormat(Fill)

_PUT = upsert("fills", (*FORMAT.columns, "position_key", "opened_with"), ("account", "id"))
_PAGE = 64


@dataclass(frozen=True, slots=True)
class StoredFill:
    fill: Fill
    row: Row

    @property
    def opened_with(self) -> Decimal | None:
        """How much of it opened a trade, if any did."""
        return None if self.row[-1] is None else Decimal(self.row[-1])


def position_key(symbol: str, position: str | None, provenance: str, unconfirmed: bool) -> str:
    """Spot and perpetual share a memory, not a position. No report or simulation closes a real one."""
    settlement = symbol.upper().partition(":")[2] if "/" in symbol else ""
    simulation = provenance if provenance in SIMULATED else ""
    return f"{canonical_symbol(symbol)}:{settlement}:{simulation}{'?' * unconfirmed} {position or ''}"


def position_of(fill: Fill) -> str:
    return position_key(fill.symbol, fill.position, fill.provenance, fill.unconfirmed)


def put(session: Session, fill: dict[str, Any]) -> None:
    key = position_key(fill["symbol"], fill["position"], fill["provenance"], fill["unconfirmed"])
    session.run(_PUT, (*(fill[name] for name in FORMAT.columns), key, None))


def set_opened_with(session: Session, account: str, id: str, quantity: str | None) -> None:
    session.run("UPDATE fills SET opened_with = ? WHERE account = ? AND id = ?", (quantity, account, id))


def find(session: Session, account: str, id: str) -> StoredFill | None:
    return next(_select(session, "account = ? AND id = ?", (account, id)), None)


def newest(session: Session, account: str, limit: int) -> list[Fill]:
    clause = "account = ? ORDER BY at DESC, length(id) DESC, id DESC LIMIT ?"
    return [each.fill for each in _select(session, clause, (account, limit))]


def last_opening_before(session: Session, fill: Fill) -> StoredFill | None:
    """The latest fill of the same position that opened a trade before this one's time."""
    clause = (
        "account = ? AND position_key = ? AND at < ? AND opened_with IS NOT NULL ORDER BY at DESC LIMIT 1"
    )
    values = (fill.account, position_of(fill), to_microseconds(fill.at))
    return next(_select(session, clause, values), None)


def of_position(session: Session, fill: Fill, start: Fill | None) -> Iterator[StoredFill]:
    """The fills of this one's position in order, from `start` on."""
    clause = "account = ? AND position_key = ? AND at >= ? ORDER BY at, length(id), id"
    values = (
        fill.account,
        position_of(fill),
        to_microseconds(start.at) if start else 0,
    )
    return (each for each in _select(session, clause, values) if not start or each.fill.order >= start.order)


def by_position(session: Session) -> Iterator[list[Fill]]:
    """Each position's fills, in order and without their texts."""
    rows = session.stream(
        f"SELECT {', '.join(FORMAT.columns)} FROM fills ORDER BY account, position_key, at, length(id), id"
    )
    every = (FORMAT.decode(row, {}) for row in rows)
    return (list(some) for _, some in groupby(every, key=lambda fill: (fill.account, position_of(fill))))


def from_flat(stored: Iterable[StoredFill], start: StoredFill | None) -> Iterator[Fill]:
    """The fills, with the first cut down to the part that opened its trade."""
    for each in stored:
        is_start = start is not None and each.fill.id == start.fill.id
        yield opening_part(each.fill, each.opened_with) if is_start and each.opened_with else each.fill


def exits_of(session: Session, account: str, trade_id: str) -> list[Exit]:
    """Any trade's exits: as recorded, or as its fills give them."""
    first = (
        find(session, account, trade_id.removeprefix(FILL_PREFIX))
        if trade_id.startswith(FILL_PREFIX)
        else None
    )
    if first is None:
        return [exit for _, exit in trades.exits(session, account, trade_id)]
    folded = fold(from_flat(of_position(session, first.fill, first.fill), first))
    return next(each.exits for each in folded if each.trade.id == trade_id)


def _select(session: Session, clause: str, values: Sequence[Any]) -> Iterator[StoredFill]:
    rows = session.stream(
        f"SELECT {', '.join(FORMAT.columns)}, opened_with FROM fills WHERE {clause}", values
    )
    while page := list(islice(rows, _PAGE)):
        texts = log.texts(session, FORMAT.text_ids(page))
        yield from (StoredFill(FORMAT.decode(row, texts), row) for row in page)
