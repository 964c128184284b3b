"""A run's equity, and how far it is below its peak."""

from dataclasses import dataclass
from decimal import Decimal


@dataclass(slots=True)
class Equity:
    """The peak counts closed trades only, so that it is the same after a restart."""

    realised: Decimal
    peak: Decimal

    def add(self, pnl: Decimal) -> None:
        self.realised += pnl
        self.peak = max(self.peak, self.realised)

    def drawdown_percent(self, unrealised: Decimal = Decimal(0)) -> Decimal:
        if self.peak <= 0:
            return Decimal("Infinity")
        return max(Decimal(0), 100 * (self.peak - self.realised - unrealised) / self.peak)
