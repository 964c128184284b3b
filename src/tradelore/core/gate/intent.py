"""A wish to open or add to a position."""

from dataclasses import dataclass
from decimal import Decimal

from tradelore.core.domain.trade import Trade
from tradelore.core.domain.values import DEFAULT_ACCOUNT, MONEY, UNKNOWN, Side, Trend, Volatility

FACTOR_STEP = Decimal("1e-9")
"""A stake factor that comes from a division is rounded to this, toward the safe side."""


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
    atr: float | None = None
    confidence: float | None = None
    min_stake: Decimal | None = None
    """The least that the venue takes."""
    adds_to: str | None = None
    """The open trade that it would enlarge."""
    entry_price: Decimal | None = None
    stop_price: Decimal | None = None
    target_price: Decimal | None = None
    hold_seconds: int | None = None
    """The time limit. With a stop, a target or this, a blocked entry can be followed as a shadow."""
    fee_rate: Decimal | None = None
    """The cost of each side, as a share of its value."""

    @property
    def exposure(self) -> Decimal:
        return MONEY.multiply(self.stake, self.leverage)


def intent_behind(trade: Trade) -> Intent:
    """The intent that would open this trade. A stake that is unknown counts as 1."""
    return Intent(
        id=trade.id,
        account=trade.account,
        symbol=trade.symbol,
        side=trade.side,
        signal=trade.signal,
        stake=trade.stake or Decimal(1),
        currency=trade.currency,
        leverage=trade.leverage or Decimal(1),
        volatility=trade.volatility,
        trend=trade.trend,
    )
