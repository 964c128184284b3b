from datetime import UTC, datetime, timedelta
from decimal import Decimal

from tradelore.core.loop.orders import Order, Terms


def order(id="a1", *, hours_ago=0, symbol="btcusdt", side="long", stake=50, currency="USDT"):
    terms = Terms(
        symbol=symbol,
        side=side,
        stake=Decimal(stake),
        currency=currency,
        price=Decimal(100),
        stop_price=Decimal(98 if side == "long" else 102),
        target_price=None,
        hold_seconds=None,
    )
    return Order(id=id, terms=terms, placed_at=datetime.now(UTC) - timedelta(hours=hours_ago))


def holding(engine, order):
    return engine.holdings([order])[order.id]
