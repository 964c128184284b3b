"""Values as the terminal's tables show them. Unknown is a dash, never zero."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING

from tradelore.core.domain.values import UNKNOWN
from tradelore.core.domain.wording import money

if TYPE_CHECKING:
    from tradelore.core.domain.trade import Trade
    from tradelore.core.gate.verdict import Evidence, Reason
    from tradelore.interfaces.cli.listing import Listing

MISSING = "-"


def when(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else MISSING


def amount(value: Decimal | None, currency: str = UNKNOWN, *, signed: bool = True) -> str:
    return MISSING if value is None else money(value, currency, signed=signed)


def in_r(result: float | None) -> str:
    return MISSING if result is None else f"{result:+.2f}"


def lifting(reason: "Reason") -> str:
    at = f", at {when(reason.lifts_at)} UTC" if reason.lifts_at else ""
    return f"Lifts {reason.lifts}{at}."


def show_worst(out: "Listing", trades: "Sequence[Trade | Evidence]") -> None:
    if trades:
        out.line()
        rows: Iterable[Sequence[str]] = (
            (
                each.id,
                when(each.closed_at),
                each.symbol,
                amount(each.pnl, each.currency),
                in_r(each.pnl_r),
                each.provenance,
            )
            for each in trades
        )
        out.records(
            ("Worst first", "Closed (UTC)", "Symbol", "Result", "R", "Provenance"),
            rows,
            figures=("Result", "R"),
            remarks=[each.rationale and f"Opened on: {each.rationale}" for each in trades],
        )
