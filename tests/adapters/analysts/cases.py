"""Cases and analysts to test with."""

from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from tradelore.adapters.analysts.choice import ANALYSTS, analyst_of
from tradelore.adapters.settings import Values
from tradelore.core.domain.trade import Trade
from tradelore.core.loop.analysis import Case
from tradelore.core.loop.signals import Signal
from tradelore.core.operations.memory import BaseRate

AT = datetime(2025, 1, 6, tzinfo=UTC)


def case(*recalled, wins=6, losses=4, **signal):
    usual = {"id": "s", "name": "breakout", "symbol": "BTC/USDT", "seconds": 3600, "side": "long"}
    usual |= {"strength": 0.6, "at": AT, "price": Decimal(100), "atr": 2.0}
    rate = BaseRate(
        closed_trades=wins + losses, wins=wins, losses=losses, win_rate=None, mean_r=None, net_pnl={}
    )
    return Case(signal=Signal(**usual | signal), base_rate=rate, in_regime=None, recalled=recalled)


def lost(rationale, **others):
    usual = {"id": "t", "symbol": "BTC/USDT", "side": "long", "closed_at": AT, "pnl": Decimal(-5)}
    return Trade(**usual | others, rationale=rationale)


def analyst(*tables, chain="strictest", **values):
    settings = [
        ANALYSTS[table["kind"]].parse({k: v for k, v in table.items() if k != "kind"}) for table in tables
    ]
    return analyst_of(settings, chain, Values(**values), Path.cwd())
