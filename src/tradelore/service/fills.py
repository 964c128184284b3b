"""Recording fills. Each one refolds its position from the last time that it was flat."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

from tradelore.core.domain.copies import with_changes
from tradelore.core.domain.errors import ConflictError
from tradelore.core.domain.fills import TRADE_ID_PREFIX, Fill, Folded, fold, opening_part
from tradelore.core.domain.lifecycle import Exit
from tradelore.core.domain.trade import Trade
from tradelore.core.domain.wire import to_wire
from tradelore.core.operations.trades import RECORD_FILL, ChangedTrades, RecordFill
from tradelore.service.labels import completed
from tradelore.service.work import Work
from tradelore.store import fills, trades
from tradelore.store.contract import Session
from tradelore.store.fills import StoredFill
from tradelore.store.log import Draft

_TERMS = ("side", "quantity", "price", "at", "reduce_only", "multiplier", "fees", "gross_pnl")


def record_fill(work: Work, request: RecordFill) -> ChangedTrades:
    draft = work.draft()
    fill = Fill(**{name: value for name, value in request if name != "correction"})
    fill = completed(draft, fill, fill.at)
    known = fills.find(work.session, fill.account, fill.id)
    if known and (known.fill == fill or not request.correction):
        _require_same_terms(known.fill, fill)
        return ChangedTrades(())
    before, after = _refolded(draft, fill, known.fill if known else None)
    opened_with = {each.first.id: None for each in before.values()}
    opened_with |= {each.first.id: to_wire(each.opened_with) for each in after.values()}
    changed = [
        _changed(draft, each.trade)
        for id, each in after.items()
        if id not in before or before[id].trade != each.trade
    ]
    body = {
        "fill": dict(zip(fills.FORMAT.columns, fills.FORMAT.encode(fill, draft.text), strict=True)),
        "opened_with": opened_with,
        "removed": sorted(before.keys() - after.keys()),
        "trades": [dict(zip(trades.COLUMNS, stored.row, strict=True)) for stored in changed],
    }
    work.record("fill.recorded", body, draft, occurred_at=fill.at, provenance=fill.provenance)
    return ChangedTrades(tuple(stored.trade for stored in changed))


def exits_from_fills(session: Session, trade: Trade) -> list[Exit]:
    first = fills.find(session, trade.account, trade.id.removeprefix(TRADE_ID_PREFIX))
    if first is None:
        return []
    return next(fold(_from_flat(fills.of_position(session, first.fill, first.fill), first))).exits


def _refolded(draft: Draft, fill: Fill, replaced: Fill | None) -> tuple[dict[str, Folded], dict[str, Folded]]:
    """The trades that this fill can affect, without it and with it."""
    versions = sorted(filter(None, (fill, replaced)), key=lambda each: each.at, reverse=True)
    before: dict[str, Folded] = {}
    after: dict[str, Folded] = {}
    for position, earliest in {_position(each): each for each in versions}.items():
        start = fills.last_opening_before(draft.session, earliest)
        stored = list(fills.of_position(draft.session, earliest, start.fill if start else None))
        for text in fills.FORMAT.text_ids([each.row for each in stored]):
            draft.adopt(text)
        known = list(_from_flat(stored, start))
        now = [each for each in known if each.id != fill.id] + [fill] * (position == _position(fill))
        before |= {each.trade.id: each for each in fold(known)}
        after |= {each.trade.id: each for each in fold(sorted(now, key=lambda each: each.order))}
    return before, after


def _from_flat(stored: Iterable[StoredFill], start: StoredFill | None) -> Iterator[Fill]:
    """The fills, with the first cut down to the part that opened its trade."""
    for each in stored:
        is_start = start is not None and each.fill.id == start.fill.id
        yield opening_part(each.fill, each.opened_with) if is_start and each.opened_with else each.fill


def _changed(draft: Draft, trade: Trade) -> trades.StoredTrade:
    known = trades.find(draft.session, trade.account, trade.id)
    if known:
        stated: dict[str, Any] = {field.name: getattr(trade, field.name) for field in fields(Trade)}
        trade = with_changes(known.stated, stated, known.kept)
    return trades.StoredTrade(trade, tuple(trades.logged_row(draft, trade, known)))


def _position(fill: Fill) -> str:
    return fills.position_key(fill.symbol, fill.position)


def _require_same_terms(known: Fill, fill: Fill) -> None:
    different = [name for name in _TERMS if getattr(known, name) != getattr(fill, name)]
    if _position(known) != _position(fill):
        different.insert(0, "symbol or position")
    if different:
        raise ConflictError(
            f"id: fill {fill.id} was recorded with another {different[0]}; "
            "give each fill an id of its own, or mark this one as a correction"
        )


HANDLERS = {RECORD_FILL: record_fill}
