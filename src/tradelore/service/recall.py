"""What happened in one exact setup."""

from decimal import Decimal
from typing import get_args

from tradelore.core.domain.values import Side, to_microseconds
from tradelore.core.domain.wording import count, totals
from tradelore.core.operations.gate import RECALL, Recall, RecallRequest
from tradelore.service.work import Work
from tradelore.store import configuration
from tradelore.store.selection import WORST_FIRST, Picker


def recall(work: Work, request: RecallRequest) -> Recall:
    picker = (
        Picker(work.session)
        .symbol(request.symbol)
        .signal(request.signal)
        .among("side", [request.side] if request.side else get_args(Side))
        .equal(volatility=request.volatility)
        .among("provenance", configuration.active_policy(work.session).memory.provenances)
        .known_by(to_microseconds(request.as_of) if request.as_of else work.now)
    )
    closed = losses = 0
    net: dict[str, Decimal] = {}
    for currency, text in picker.columns("currency, pnl"):
        pnl = Decimal(text)
        closed += 1
        losses += pnl < 0
        net[currency] = net.get(currency, 0) + pnl
    side = f" {request.side}" if request.side else ""
    bucket = f" in {request.volatility} volatility" if request.volatility else ""
    setup = f"{request.signal}{side} on {request.symbol}{bucket}"
    record = f"lost {losses:,} of {count(closed, 'trade')}, net {totals(net)}"
    return Recall(
        summary=f"{setup} {record}." if closed else f"There is no memory yet of {setup}.",
        closed_trades=closed,
        losses=losses,
        net_pnl=net,
        trades=tuple(stored.trade for stored in picker.page(WORST_FIRST, request.limit)),
    )


HANDLERS = {RECALL: recall}
