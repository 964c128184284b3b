"""A wish to open or add to a position."""

from dataclasses import dataclass
from decimal import Decimal

from tradelore.core.domain.values import DEFAULT_ACCOUNT, UNKNOWN, Side, Trend, Volatility


@dataclass(frozen=True, slots=True, kw_only=True)
class Intent:
    """Its rationale is kept beside it: free text never reaches a decision."""

    id: str
    account: str = DEFAULT_ACCOUNT
    symbol: str
    side: Side
    signal: str
    stake: Decimal
    currency: str = UNKNOWN
    leverage: Decimal = Decimal(1)
    volatility: Volatility = UNKNOWN
    trend: Trend = UNKNOWN
    confidence: float | None = None
