"""Recording, correcting and invalidating trades."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from secrets import token_hex
from typing import Any

from tradelore.core.domain.copies import is_same_trade, merged
from tradelore.core.domain.errors import ConflictError, InputError, NotFoundError
from tradelore.core.domain.fills import TRADE_ID_PREFIX
from tradelore.core.domain.lifecycle import corrected, require_step
from tradelore.core.domain.trade import Trade
from tradelore.core.operations import trades as declared
from tradelore.service.labels import completed
from tradelore.service.work import Work
from tradelore.store import trades
from tradelore.store.contract import Session
from tradelore.store.log import Draft
from tradelore.store.trades import StoredTrade

_OUTCOME = ("pnl", "closed_at")


def create_trade(work: Work, request: declared.CreateTrade) -> Trade:
    fields: dict[str, Any] = dict(request) | {"id": request.id or token_hex(16)}
    trade = Trade(**fields, status="open" if request.closed_at is None else "closed")
    if trade.id.startswith(TRADE_ID_PREFIX):
        raise InputError(
            f"id: ids that start with {TRADE_ID_PREFIX} name trades made of fills; choose another"
        )
    draft = work.draft()
    known = trades.find(work.session, trade.account, trade.id)
    if known:
        trade = _updated(known, trade)
        if trade == known.stated:
            return known.trade
    else:
        if not trade.is_finished and trade.opened_at is None:
            trade = replace(trade, opened_at=work.time)
        trade = completed(draft, trade, trade.opened_at)
    type = "trade.recorded" if trade.is_finished else "trade.opened"
    return record_change(work, draft, type, trade, known, occurred_at=trade.closed_at or trade.opened_at)


def update_trade(work: Work, request: declared.UpdateTrade) -> Trade:
    known = named(work.session, request)
    changes = {
        name: getattr(request, name) for name in request.model_fields_set - {"id", "account", "reason"}
    }
    if not changes:
        raise InputError("a correction needs at least one field to change, such as pnl")
    trade = corrected(known.stated, changes)
    if trade == known.stated:
        return known.trade
    draft = work.draft()
    details = {"reason": draft.text(request.reason), "fields": sorted(changes)}
    return record_change(work, draft, "trade.corrected", trade, known, details, by_hand=changes)


def invalidate_trade(work: Work, request: declared.InvalidateTrade) -> Trade:
    known = named(work.session, request)
    require_step(known.stated, "invalidated")
    draft = work.draft()
    trade = replace(known.stated, status="invalidated")
    details = {"reason": draft.text(request.reason)}
    return record_change(work, draft, "trade.invalidated", trade, known, details, by_hand=["status"])


def named(session: Session, request: declared.OnTrade) -> StoredTrade:
    """The trade that a request names, in whichever account has it."""
    accounts = [request.account] if request.account else trades.accounts(session)
    found = [stored for account in accounts if (stored := trades.find(session, account, request.id))]
    if not found:
        where = f" in account {request.account}" if request.account else ""
        raise NotFoundError(f"id: the book has no trade {request.id}{where}")
    if len(found) > 1:
        names = ", ".join(stored.stated.account for stored in found)
        raise InputError(f"account: several accounts have a trade {request.id}; name one of {names}")
    return found[0]


def record_change(
    work: Work,
    draft: Draft,
    type: str,
    trade: Trade,
    before: StoredTrade | None,
    details: dict[str, Any] | None = None,
    *,
    by_hand: Collection[str] = (),
    occurred_at: datetime | None = None,
) -> Trade:
    row = trades.logged_row(draft, trade, before, by_hand)
    body = {"trade": dict(zip(trades.COLUMNS, row, strict=True)), **(details or {})}
    work.record(type, body, draft, occurred_at=occurred_at, provenance=trade.provenance)
    return StoredTrade(trade, tuple(row)).trade


def _updated(known: StoredTrade, copy: Trade) -> Trade:
    before = known.stated
    if not is_same_trade(before, copy, known.kept):
        raise ConflictError(
            f"id: {copy.id} already names another trade, a {before.side} on {before.symbol}; "
            "give each trade an id of its own"
        )
    if before.is_finished and copy.is_finished:
        for name in _OUTCOME:
            if name not in known.kept and getattr(before, name) != getattr(copy, name):
                raise ConflictError(
                    f"{name}: trade {copy.id} was recorded with {getattr(before, name)}, not "
                    f"{getattr(copy, name)}; use a correction to change it"
                )
    return merged(before, copy, known.kept)


HANDLERS = {
    declared.CREATE_TRADE: create_trade,
    declared.UPDATE_TRADE: update_trade,
    declared.INVALIDATE_TRADE: invalidate_trade,
}
