"""What a blocked entry would have done, followed on the candles after it.

Candles hide the order of prices within a bar, so every doubt is settled against the trade: the stop comes
first where a bar touches both, and a gap through the stop fills at the open.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple

from tradelore.core.domain.trade import Trade, direction
from tradelore.core.gate.intent import Intent
from tradelore.core.market.candles import Candle
from tradelore.core.market.regimes import longest_wait

DEFAULT_BARS = 1000
"""Where an entry has no time limit."""
MAX_BARS = 10_000

_EARLY_IN_A_BAR = 0.1
_SMALLEST_AMOUNT = Decimal("1e-8")


class Ending(NamedTuple):
    cause: Literal["stop", "target", "time"]
    at: datetime
    entry_price: Decimal
    exit_price: Decimal


def follow(
    intent: Intent, decided_at: datetime, candles: Iterable[Candle], timeframe: timedelta
) -> Ending | Literal["open", "uncovered"]:
    """`candles` are those that closed after the decision. "uncovered" means that some are missing."""
    way, entry = direction(intent.side), intent.entry_price
    stop, target = (
        None if price is None else way * price for price in (intent.stop_price, intent.target_price)
    )
    limit = decided_at + timedelta(seconds=intent.hold_seconds) if intent.hold_seconds else None
    last_close, bars = decided_at, 0
    for candle in candles:
        # The bar in progress holds prices from before the decision, unless it had only just begun.
        if decided_at - candle.time > _EARLY_IN_A_BAR * timeframe:
            continue
        if candle.time - last_close > (longest_wait(timeframe) if bars else 2 * timeframe):
            return "uncovered"
        # Prices are signed from here on, so that higher is better for either side.
        open, *extremes, close = (way * Decimal(repr(price)) for price in candle[1:5])
        entry, last_close, bars = entry or abs(open), candle.time + timeframe, bars + 1
        if not entry:
            return "uncovered"
        if target is not None and open >= target:
            return Ending(
                "target", last_close, entry, way * (target if bars > 1 or intent.entry_price else open)
            )
        if stop is not None and min(extremes) <= stop:
            return Ending("stop", last_close, entry, way * min(stop, open))
        if target is not None and max(extremes) >= target:
            return Ending("target", last_close, entry, way * target)
        if bars >= (MAX_BARS if limit else DEFAULT_BARS) or (limit and last_close >= limit):
            return Ending("time", last_close, entry, way * close)
    return "open"


def shadow_trade(
    id: str, intent: Intent, decided_at: datetime, ending: Ending, rationale: str | None
) -> Trade:
    """At the whole stake that was asked for."""
    ratio = ending.exit_price / ending.entry_price
    fees = None if intent.fee_rate is None else _rounded(intent.fee_rate * intent.exposure * (1 + ratio))
    pnl = _rounded(direction(intent.side) * (ratio - 1) * intent.exposure) - (fees or 0)
    return Trade(
        id=id,
        account=intent.account,
        symbol=intent.symbol,
        side=intent.side,
        signal=intent.signal,
        provenance="shadow",
        opened_at=decided_at,
        closed_at=ending.at,
        entry_price=ending.entry_price,
        exit_price=ending.exit_price,
        stop_price=intent.stop_price,
        stake=intent.stake,
        leverage=intent.leverage,
        fees=fees,
        pnl=pnl,
        net_return=float(pnl / intent.exposure),
        currency=intent.currency,
        volatility=intent.volatility,
        trend=intent.trend,
        intent_id=intent.id,
        confidence=intent.confidence,
        rationale=rationale,
    )


def _rounded(amount: Decimal) -> Decimal:
    return amount.quantize(_SMALLEST_AMOUNT).normalize() + 0 if amount.adjusted() < 20 else amount
