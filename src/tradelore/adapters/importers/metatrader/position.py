"""A position as a report tells it, from whichever of its tables."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from tradelore.adapters.importers.reading.record import Record
from tradelore.core.domain.values import Side, Status


@dataclass(slots=True, kw_only=True)
class Position:
    record: Record
    """The row that stands for it."""
    ticket: str
    """That of the order that opened it."""
    symbol: str
    side: Side
    status: Status
    opened_at: datetime | None = None
    closed_at: datetime | None = None
    entry_price: Decimal | None = None
    exit_price: Decimal | None = None
    volume: Decimal
    open_volume: Decimal = Decimal(0)
    """What is left of it, if it has a result and yet is not flat."""
    profit: Decimal = Decimal(0)
    costs: Decimal = Decimal(0)
    """Commission, fee and swap, signed as in the report: a charge is negative."""
    whole: bool = True


def pro_rata(charge: Decimal, volume: Decimal, whole_volume: Decimal) -> Decimal:
    """A volume's share of a charge, to the charge's own last digit but at least to the cent."""
    return (charge * volume / whole_volume).quantize(charge + Decimal("0.00"))
