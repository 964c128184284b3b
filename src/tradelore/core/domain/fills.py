"""One execution, or one charge on a position."""

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Literal

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.values import (
    DEFAULT_ACCOUNT,
    UNKNOWN,
    UNLABELLED,
    Provenance,
    Side,
    Trend,
    Volatility,
)

Contract = Literal["linear", "inverse", "spot"]

_SMALLEST_SHARE = Decimal("1e-12")


@dataclass(frozen=True, slots=True, kw_only=True)
class Fill:
    """One execution. What it says of signal, regime and reasoning goes to the trade that it opens.

    With no quantity it is a charge, such as funding: its `fees` go to the position that is open then.
    """

    id: str
    account: str = DEFAULT_ACCOUNT
    symbol: str
    side: Literal["buy", "sell"]
    quantity: Decimal
    price: Decimal
    at: datetime
    rank: int = 0
    """Orders fills of one instant whose ids do not."""
    position: str | None = None
    """Keeps hedged positions in one symbol apart."""
    reduce_only: bool = False
    closes: Decimal | None = None
    """How much of it closed a position, where the broker says so. The rest opened one."""
    contract: Contract = "linear"
    """An inverse one is worth `multiplier` over the price. Spot is never sold short, and leaves dust."""
    multiplier: Decimal = Decimal(1)
    fees: Decimal | None = None
    other_fees: Decimal | None = None
    """Paid in `other_currency`, at no known rate, and so in no result."""
    other_currency: str | None = None
    gross_pnl: Decimal | None = None
    """The broker's own figure for what this fill closed, before fees. Preferred to ours."""
    net_pnl: Decimal | None = None
    """Or its figure after the costs of both this fill and the entry."""
    currency: str = UNKNOWN
    provenance: Provenance = "broker"
    unconfirmed: bool = False
    corrected: bool = False
    """It replaced another under its id, so no file changes it."""
    signal: str = UNLABELLED
    stop_price: Decimal | None = None
    leverage: Decimal | None = None
    volatility: Volatility = UNKNOWN
    trend: Trend = UNKNOWN
    intent_id: str | None = None
    confidence: float | None = None
    rationale: str | None = None
    context: str | None = None

    def __post_init__(self) -> None:
        if self.quantity < 0 or not 0 <= (self.closes or 0) <= self.quantity:
            raise InputError("quantity: must not be negative, nor less than the part that closes")
        if self.multiplier <= 0:
            raise InputError("multiplier: must be greater than zero")
        if self.contract == "inverse" and self.quantity and self.price <= 0:
            raise InputError("price: must be greater than zero for an inverse contract")
        if (self.other_fees is None) != (self.other_currency is None):
            raise InputError("other_fees: goes with other_currency; give both or neither")
        if self.gross_pnl is not None and self.net_pnl is not None:
            raise InputError("net_pnl: give either this or gross_pnl")

    @property
    def direction(self) -> Side:
        """The side of a position that it opens."""
        return "long" if self.side == "buy" else "short"

    @property
    def value(self) -> Decimal:
        return abs(self.worth(self.quantity)) if self.quantity else Decimal(0)

    @property
    def order(self) -> tuple[datetime, int, int, str]:
        """Fills of one instant and rank go by id, shorter first, so that numeric ids sort as numbers."""
        return self.at, self.rank, len(self.id), self.id

    def worth(self, quantity: Decimal) -> Decimal:
        """Of so much at this fill's price, in its currency."""
        units = quantity * self.multiplier
        return units / self.price if self.contract == "inverse" else units * self.price


def opening_part(fill: Fill, quantity: Decimal) -> Fill:
    """The part of a reversing fill that opens the next trade, with its share of the fees."""
    if quantity == fill.quantity:
        return fill
    fees, other = (each and share(each, quantity, fill.quantity) for each in (fill.fees, fill.other_fees))
    return replace(
        fill, quantity=quantity, closes=None, fees=fees, other_fees=other, gross_pnl=None, net_pnl=None
    )


def closing_part(fill: Fill, quantity: Decimal) -> Fill:
    """The part that `opening_part` leaves."""
    if quantity == fill.quantity:
        return fill
    rest = opening_part(fill, fill.quantity - quantity)
    fees = fill.fees and fill.fees - (rest.fees or 0)
    other = fill.other_fees and fill.other_fees - (rest.other_fees or 0)
    return replace(fill, quantity=quantity, closes=None, fees=fees, other_fees=other)


def share(amount: Decimal, part: Decimal, whole: Decimal) -> Decimal:
    """Rounded, so that the remainder is exact and the parts add up."""
    return tidied(amount * part / whole)


def tidied(amount: Decimal) -> Decimal:
    """Without the endless digits of a division."""
    is_long = len(amount.as_tuple().digits) > 20 > amount.adjusted()
    return amount.quantize(_SMALLEST_SHARE).normalize() + 0 if is_long else amount
