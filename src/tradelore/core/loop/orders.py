"""An order of the loop, and what an engine says became of it."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from tradelore.core.domain.values import Side

ON_REQUEST = "force_exit"
"""An engine's cause for an exit that it was told to make."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    """Exactly what would be traded. There is no leverage."""

    symbol: str
    side: Side
    stake: Decimal
    currency: str
    price: Decimal
    """What the stop and the target were measured from."""
    stop_price: Decimal
    target_price: Decimal | None
    hold_seconds: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Order:
    id: str
    """Its signal's, which also names its trade."""
    terms: Terms
    placed_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    at: datetime
    price: Decimal
    quantity: Decimal
    stake: Decimal


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    at: datetime
    price: Decimal
    fees: Decimal | None
    """Of the whole trade."""
    pnl: Decimal
    """Net of them."""
    cause: str


@dataclass(frozen=True, slots=True)
class Holding:
    """`gone`: the order was cancelled or deleted, or it never arrived and no longer can."""

    state: Literal["pending", "open", "closed", "gone"]
    entry: Entry | None = None
    outcome: Outcome | None = None
