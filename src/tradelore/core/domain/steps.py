"""Each step of a timeline in a sentence."""

from decimal import Decimal

from tradelore.core.domain.fills import Fill
from tradelore.core.domain.lifecycle import Add, Exit
from tradelore.core.domain.orders import OrderEvent
from tradelore.core.domain.trade import Trade
from tradelore.core.domain.wording import money


def order_in_words(event: OrderEvent) -> str:
    status = "met an error" if event.status == "error" else event.status.replace("_", " ")
    terms = " ".join(filter(None, (event.side, _figure("", event.quantity), event.symbol)))
    parts = [
        f"{terms}{_figure(' at ', event.price)}".strip(),
        _figure("", event.filled or None) and f"{_figure('', event.filled)} done",
        _figure("average price ", event.average_price if event.filled else None),
        _figure("", event.remaining if event.filled else None) and f"{_figure('', event.remaining)} left",
        event.code and f"code {event.code}",
    ]
    details = ", ".join(filter(None, parts))
    return f"Order {event.order_id} {status}{details and ': '}{details}."


def fill_in_words(fill: Fill) -> str:
    if not fill.quantity:
        return f"A charge on the position: {money(-(fill.fees or Decimal(0)), fill.currency)}."
    paid = [(fill.fees, fill.currency), (fill.other_fees, fill.other_currency)]
    fees = " and ".join(money(fee, code or "", signed=False) for fee, code in paid if fee)
    verb = "Bought" if fill.side == "buy" else "Sold"
    return (
        f"{verb}{_figure(' ', fill.quantity)}{_figure(' at ', fill.price)}{fees and ', for fees of '}{fees}."
    )


def opening_in_words(trade: Trade) -> str:
    return (
        f"Opened {trade.side} on {trade.symbol}, after {trade.signal}{_figure(', stop ', trade.stop_price)}."
    )


def add_in_words(add: Add, currency: str) -> str:
    return f"Added {money(add.stake, currency, signed=False)}{_figure(' at ', add.price)}."


def exit_in_words(exit: Exit, currency: str) -> str:
    result = "" if exit.pnl is None else f", for {money(exit.pnl, currency)}"
    return f"Exited{_figure(' ', exit.quantity)}{_figure(' at ', exit.price)}{result}."


def result_in_words(trade: Trade, pnl: Decimal) -> str:
    net = money(pnl, trade.currency) + ("" if trade.pnl_r is None else f" ({trade.pnl_r:+.2f} R)")
    if trade.fees is None:
        return f"Closed with {net}. Its fees are unknown."
    gross, fees = money(pnl + trade.fees, trade.currency), money(trade.fees, trade.currency, signed=False)
    return f"Closed with {gross} gross, {fees} of costs, and {net} net."


def _figure(before: str, number: Decimal | None) -> str:
    return "" if number is None else f"{before}{Decimal(f'{number:.10g}').normalize():,f}"
