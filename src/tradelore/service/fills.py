"""Recording fills. Each one refolds its position from the last time that it was flat."""

from dataclasses import fields
from typing import Any

from tradelore.core.domain.copies import with_changes
from tradelore.core.domain.errors import ConflictError, ForbiddenError
from tradelore.core.domain.fills import Fill, Folded, fold
from tradelore.core.domain.trade import Trade
from tradelore.core.domain.wire import to_wire
from tradelore.core.operations.trades import RECORD_FILL, ChangedTrades, RecordFill
from tradelore.service.halts import latch_after
from tradelore.service.labels import completed
from tradelore.service.reports import is_unconfirmed, provenance_of, settlement
from tradelore.service.work import Work
from tradelore.store import fills, trades
from tradelore.store.log import Draft

_TERMS = ("side", "quantity", "price", "at", "reduce_only", "multiplier", "fees", "gross_pnl")


def record_fill(work: Work, request: RecordFill) -> ChangedTrades:
    draft = work.draft()
    stated = {name: value for name, value in request if name not in ("correction", "provenance")}
    provenance = provenance_of(work, request.provenance)
    fill = Fill(
        **stated, provenance=provenance, unconfirmed=is_unconfirmed(work, request.account, provenance)
    )
    fill = completed(draft, fill, fill.at)
    if request.correction and work.caller.role == "agent":
        raise ForbiddenError("correction: only a feed or an operator can correct a fill")
    known = fills.find(work.session, fill.account, fill.id)
    if known and not _replaces(fill, known.fill, request.correction):
        return ChangedTrades(())
    before, after = refolded(draft, fill, known.fill if known else None)
    opened_with = {each.first.id: None for each in before.values()}
    opened_with |= {each.first.id: to_wire(each.opened_with) for each in after.values()}
    changed = [
        changed_trade(draft, each.trade)
        for id, each in after.items()
        if id not in before or before[id].trade != each.trade
    ]
    body: dict[str, Any] = {
        "fill": fills.FORMAT.named(fills.FORMAT.encode(fill, draft.text)),
        "opened_with": opened_with,
        "removed": sorted(before.keys() - after.keys()),
        "trades": [dict(zip(trades.COLUMNS, stored.row, strict=True)) for stored in changed],
    }
    if not fill.unconfirmed and (known is None or known.fill.unconfirmed):
        body["reservation"] = settlement(work, fill.account, fill.intent_id, fill.value)
    work.record("fill.recorded", body, draft, occurred_at=fill.at, provenance=fill.provenance)
    for stored in changed[:1]:
        latch_after(work, stored.stated)
    return ChangedTrades(tuple(stored.trade for stored in changed))


def refolded(draft: Draft, fill: Fill, replaced: Fill | None) -> tuple[dict[str, Folded], dict[str, Folded]]:
    """The trades that this fill can affect, without it and with it."""
    versions = sorted(filter(None, (fill, replaced)), key=lambda each: each.at, reverse=True)
    before: dict[str, Folded] = {}
    after: dict[str, Folded] = {}
    for position, earliest in {fills.position_of(each): each for each in versions}.items():
        start = fills.last_opening_before(draft.session, earliest)
        stored = list(fills.of_position(draft.session, earliest, start.fill if start else None))
        for text in fills.FORMAT.text_ids([each.row for each in stored]):
            draft.adopt(text)
        known = list(fills.from_flat(stored, start))
        now = [each for each in known if each.id != fill.id] + [fill] * (position == fills.position_of(fill))
        before |= {each.trade.id: each for each in fold(known)}
        after |= {each.trade.id: each for each in fold(sorted(now, key=lambda each: each.order))}
    return before, after


def changed_trade(draft: Draft, trade: Trade) -> trades.StoredTrade:
    known = trades.find(draft.session, trade.account, trade.id)
    if known:
        stated: dict[str, Any] = {field.name: getattr(trade, field.name) for field in fields(Trade)}
        trade = with_changes(known.stated, stated, known.kept)
    return trades.StoredTrade(trade, tuple(trades.logged_row(draft, trade, known)))


def _replaces(fill: Fill, known: Fill, is_correction: bool) -> bool:
    """A broker's fill replaces a report of it. Otherwise the same id must mean the same fill."""
    if fill.unconfirmed != known.unconfirmed:
        return known.unconfirmed
    if is_correction:
        return fill != known
    different = [name for name in _TERMS if getattr(known, name) != getattr(fill, name)]
    if fills.position_of(known) != fills.position_of(fill):
        different.insert(0, "symbol or position")
    if different:
        raise ConflictError(
            f"id: fill {fill.id} was recorded with another {different[0]}; "
            "give each fill an id of its own, or mark this one as a correction"
        )
    return False


HANDLERS = {RECORD_FILL: record_fill}
