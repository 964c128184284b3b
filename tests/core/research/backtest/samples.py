"""Seeded candles and strategies, and a batch of backtests for workers to run."""

import os
import random
import threading
from datetime import UTC, datetime, timedelta

from tradelore.core.domain.errors import InputError
from tradelore.core.market.candles import Candle, Series
from tradelore.core.research.backtest.engine import backtest
from tradelore.core.research.backtest.features import FIELDS
from tradelore.core.research.backtest.strategy import Strategy

HOUR = timedelta(hours=1)
FEE_RATE = 0.0005


def walk(seed, bars=1200, start=datetime(2024, 1, 1, tzinfo=UTC), timeframe=HOUR):
    """With jumps between bars and long wicks, so that gaps and ambiguous bars are common."""
    rng, close, candles = random.Random(seed), 100.0, []
    for bar in range(bars):
        open = close * (1 + rng.gauss(0, 0.015) * (rng.random() < 0.1))
        close = open * (1 + rng.gauss(0, 0.004))
        high, low = (
            max(open, close) * (1 + rng.expovariate(400)),
            min(open, close) * (1 - rng.expovariate(400)),
        )
        prices = (round(price, 2) for price in (open, high, low, close))
        candles.append(Candle(start + bar * timeframe, *prices, rng.uniform(1, 9)))
    return Series("BTCUSDT", timeframe, candles)


def rule(field="rsi", op="gt", value=0, *, side="long", bars=None, **exits):
    condition = {"field": field, "op": op, "value": value, "bars": bars}
    return Strategy.parse({"side": side, "conditions": [condition], **exits})


def drawn(seed, **exits):
    rng = random.Random(seed)
    field = rng.choice(list(FIELDS.values()))
    if field.choices:
        op, value = "neq", rng.choice(field.choices)
    else:
        op = rng.choice(("gt", "lte", "crosses_above", "crosses_below"))
        value = round(rng.uniform(field.low, field.high), 2)
    usual = {
        "stop_atrs": rng.choice((None, 0.5, 2, 12)),
        "target_atrs": rng.choice((None, 0.5, 3, 15)),
        "trail_atrs": rng.choice((None, None, 1, 9)),
        "hold_bars": rng.choice((1, 7, 64, 200)),
    }
    return rule(field.name, op, value, side=rng.choice(("long", "short")), **usual | exits)


def returns_of(market, strategy):
    return backtest(strategy, market, fee_rate=FEE_RATE).net_return.tobytes()


def placed(market, strategy):
    """With the process and the thread that ran it. A strategy that has a name fails with it."""
    if strategy.name:
        raise InputError(strategy.name)
    return returns_of(market, strategy), place()


def place():
    return os.getpid(), threading.get_ident()
