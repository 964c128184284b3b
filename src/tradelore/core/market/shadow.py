"""What a blocked entry would have done, followed on the candles after it."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple

from tradelore.core.domain.trade import Trade, direction
from tradelore.core.gate.intent import Intent
from tradelore.core.market.candles import Candle
from tradelore.core.market.exits import begins_after, exact, result_of, touched
from tradelore.core.market.regimes import longest_wait

DEFAULT_BARS = 1000
"""Where an entry has no time limit."""
MAX_BARS = 10_000


class Ending(NamedTuple):
    cause: Literal["stop", "target", "time"]
    at: datetime
    entry_price: Decimal
    exit_price: Decimal


def follow(
    intent: Intent, decided_at: datetime, candles: Iterable[Candle], timeframe: timedelta
) -> Ending | Literal["open", "uncovered"]:
    """`candles` are those that closed after the decision. "uncovered" means that some are missing."""
    entry = intent.entry_price
    limit = decided_at + timedelta(seconds=intent.hold_seconds) if intent.hold_seconds else None
    last_close, bars = decided_at, 0
    for candle in candles:
        if not begins_after(candle.time, timeframe, decided_at):
            continue
        if candle.time - last_close > (longest_wait(timeframe) if bars else 2 * timeframe):
            return "uncovered"
        entry, last_close, bars = entry or abs(exact(candle.open)), candle.time + timeframe, bars + 1
        if not entry:
            return "uncovered"
        if touch := touched(intent.side, intent.stop_price, intent.target_price, *candle[1:4]):
            is_past_at_entry = direction(intent.side) * (entry - touch.price) > 0 and touch.cause == "target"
            return Ending(touch.cause, last_close, entry, entry if is_past_at_entry else touch.price)
        if bars >= (MAX_BARS if limit else DEFAULT_BARS) or (limit and last_close >= limit):
            return Ending("time", last_close, entry, exact(candle.close))
    return "open"


def shadow_trade(
    id: str, intent: Intent, decided_at: datetime, ending: Ending, rationale: str | None
) -> Trade:
    """At the whole stake that was asked for."""
    fees, pnl = result_of(
        intent.side, intent.exposure, ending.entry_price, ending.exit_price, intent.fee_rate
    )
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
