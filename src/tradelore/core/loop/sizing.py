"""From a signal to the terms of its order."""

from decimal import ROUND_DOWN, Context, Decimal

from tradelore.core.domain.trade import direction
from tradelore.core.domain.values import MAX_DECIMAL_PLACES, MAX_MAGNITUDE
from tradelore.core.loop.orders import Terms
from tradelore.core.loop.settings import RunSettings
from tradelore.core.loop.signals import Signal
from tradelore.core.market.exits import exact

_PRICES = Context(prec=8)
_STAKES = Context(prec=12, rounding=ROUND_DOWN)
_LONGEST_HOLD_SECONDS = 10**9


def terms_for(signal: Signal, settings: RunSettings) -> Terms | None:
    """At the whole stake. None where the price and its range leave no room for a stop."""
    trade, way, price = settings.trade, direction(signal.side), signal.price
    stop, target = (
        _PRICES.add(price, way * exact(atrs * signal.atr)) for atrs in (-trade.stop_atrs, trade.target_atrs)
    )
    if not (_is_price(price) and _is_price(stop)) or way * stop >= way * price:
        return None
    by_risk = trade.risk * price / abs(price - stop) if trade.risk else trade.stake
    return Terms(
        symbol=signal.symbol,
        side=signal.side,
        stake=cut(min(trade.stake, by_risk), 1),
        currency=settings.currency,
        price=price,
        stop_price=stop,
        target_price=target
        if trade.target_atrs and _is_price(target) and way * target > way * price
        else None,
        hold_seconds=min(trade.hold_bars * signal.seconds, _LONGEST_HOLD_SECONDS) or None,
    )


def cut(stake: Decimal, factor: float) -> Decimal:
    """Never rounded up. Zero where nothing that could be traded is left."""
    left = _STAKES.multiply(stake, exact(min(factor, 1))).normalize() + 0
    return left if left.adjusted() >= -12 else Decimal(0)


def _is_price(price: Decimal) -> bool:
    return 0 < price < MAX_MAGNITUDE and price.adjusted() > 8 - MAX_DECIMAL_PLACES
