"""What became of an order. It explains a trade, and never changes one: only fills and outcomes do."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from tradelore.core.domain.values import DEFAULT_ACCOUNT, MONEY, Provenance, to_microseconds
from tradelore.core.ledger.canonical import fingerprint

OrderStatus = Literal["submitted", "accepted", "partly_filled", "filled", "cancelled", "rejected", "error"]


@dataclass(frozen=True, slots=True, kw_only=True)
class OrderEvent:
    """One step of an order. If any of its steps names an intent, a fill or a trade, all are joined to it."""

    order_id: str
    account: str = DEFAULT_ACCOUNT
    status: OrderStatus
    at: datetime
    symbol: str | None = None
    side: Literal["buy", "sell"] | None = None
    quantity: Decimal | None = None
    price: Decimal | None = None
    """Its limit or its trigger."""
    filled: Decimal | None = None
    """In all, so far."""
    remaining: Decimal | None = None
    average_price: Decimal | None = None
    code: str | None = None
    """The broker's, for a rejection or an error."""
    notes: str | None = None
    """The broker's words."""
    intent_id: str | None = None
    fill_id: str | None = None
    trade_id: str | None = None
    provenance: Provenance = "broker"

    @property
    def step(self) -> str:
        """The same whenever this step is told again, though a broker may then give it another time."""
        figures = (each and MONEY.normalize(each) for each in (self.quantity, self.price, self.filled))
        moment = to_microseconds(self.at) if self.status == "error" else None
        return fingerprint(
            [self.status, self.code, self.fill_id, moment, *(str(each or 0) for each in figures)]
        )
