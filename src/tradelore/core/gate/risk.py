"""What the hard limits read: positions, realised results, equity tracks, feeds and halts.

Times are microseconds since the epoch. A scope is one account, or None for the whole book.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import NamedTuple, Protocol

from tradelore.core.domain.values import MONEY, SIMULATED, Provenance
from tradelore.core.gate import stance
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.plans import Binding

Scope = str | None

_FORM_KEPT = 0.9


class Position(NamedTuple):
    """An open trade, or the reservation of an entry that was allowed and is not recorded yet."""

    account: str
    symbol: str
    currency: str
    exposure: Decimal | None
    takes_slot: bool = True
    reserved_until: int | None = None


class Realised(NamedTuple):
    at: int
    symbol: str
    currency: str
    amount: Decimal


class Halt(NamedTuple):
    account: Scope
    since: int
    rule: str | None
    """The limit that latched it. None for a halt by command."""


@dataclass(slots=True)
class Curve:
    """Equity in one currency. Transfers move the balance, and neither drawdown."""

    below_peak: Decimal = Decimal(0)
    share_of_peak: Decimal = Decimal(1)
    """The product of each result's return on the balance before it, over its own highest value."""
    balance: Decimal | None = None
    """Unknown until the first transfer."""


@dataclass(slots=True)
class Track:
    """A scope's closed trades and transfers, folded in order of time."""

    curves: dict[str, Curve] = field(default_factory=dict)
    streak: int = 0
    """Of losses."""
    last_loss_at: int | None = None
    wins: int = 0
    """In a row."""
    form: float = 0.5
    """The share of wins, in which each result weighs a tenth more than the one before."""
    step: int = 0
    """The place in `stance.STANCES` that the results have led to."""

    def close(self, at: int, currency: str, pnl: Decimal) -> None:
        curve = self._curve(currency)
        curve.below_peak = max(Decimal(0), MONEY.subtract(curve.below_peak, pnl))
        if curve.balance is not None:
            after = MONEY.add(curve.balance, pnl)
            if curve.balance > 0:
                share = MONEY.divide(MONEY.multiply(curve.share_of_peak, after), curve.balance)
                curve.share_of_peak = max(Decimal(0), min(Decimal(1), share))
            curve.balance = after
        if pnl < 0:
            self.streak, self.wins, self.last_loss_at = self.streak + 1, 0, at
            self.form, self.step = _FORM_KEPT * self.form, stance.after_loss(self.step, self.streak)
        elif pnl > 0:
            self.streak, self.wins = 0, self.wins + 1
            self.form, self.step = 1 - _FORM_KEPT * (1 - self.form), stance.after_win(self.step)

    def transfer(self, currency: str, amount: Decimal) -> None:
        curve = self._curve(currency)
        curve.balance = MONEY.add(curve.balance or 0, amount)

    def reset(self) -> None:
        self.curves = {currency: Curve(balance=curve.balance) for currency, curve in self.curves.items()}
        self.streak, self.last_loss_at, self.step = 0, None, 0

    def copy(self) -> "Track":
        return replace(self, curves={currency: replace(curve) for currency, curve in self.curves.items()})

    def _curve(self, currency: str) -> Curve:
        return self.curves.get(currency) or self.curves.setdefault(currency, Curve())


class Transfer(NamedTuple):
    """A deposit, or with a negative amount a withdrawal."""

    at: int
    account: str
    currency: str
    amount: Decimal
    provenance: Provenance


class Risk(Protocol):
    """The book keeps this in its tables, and a replay in the process."""

    def positions(self, scope: Scope) -> Sequence[Position]: ...

    def realised(self, scope: Scope, since: int) -> Iterable[Realised]:
        """What exits, partial ones too, realised from that time on, and since the scope was last reset."""

    def closed(self, scope: Scope, since: int) -> Iterable[Realised]:
        """The trades that closed after that time."""

    def track(self, scope: Scope) -> Track: ...

    def feed_seen_at(self, account: str) -> int | None: ...

    def timezone(self, account: str) -> str: ...

    def simulates(self, account: str) -> bool:
        """Whether the account has reported paper or backtest trades."""

    def halt(self, account: str) -> Halt | None:
        """The book's halt, or else this account's."""

    def plans(self, intent: Intent) -> tuple[Binding, ...]: ...

    def mistakes(self, account: str, since: int) -> int:
        """On how many trades a lesson written after that time admits one."""


def counts_in(scope: Scope, account: str, provenance: Provenance) -> bool:
    """Simulated trades count only in their own account, and shadows nowhere."""
    return provenance not in SIMULATED if scope is None else account == scope and provenance != "shadow"
