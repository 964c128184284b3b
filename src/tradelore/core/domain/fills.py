"""Fills folded into trades. The result depends on the set of fills, never on the order they arrived in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.lifecycle import Exit, add_known
from tradelore.core.domain.trade import FILL_PREFIX, Trade, direction
from tradelore.core.domain.values import (
    DEFAULT_ACCOUNT,
    UNKNOWN,
    UNLABELLED,
    Provenance,
    Side,
    Status,
    Trend,
    Volatility,
)

_SMALLEST_SHARE = Decimal("1e-12")


@dataclass(frozen=True, slots=True, kw_only=True)
class Fill:
    """One execution. What it says of signal, regime and reasoning goes to the trade that it opens."""

    id: str
    account: str = DEFAULT_ACCOUNT
    symbol: str
    side: Literal["buy", "sell"]
    quantity: Decimal
    price: Decimal
    at: datetime
    position: str | None = None
    """Keeps hedged positions in one symbol apart."""
    reduce_only: bool = False
    multiplier: Decimal = Decimal(1)
    fees: Decimal | None = None
    gross_pnl: Decimal | None = None
    """The broker's own figure for what this fill closed, before fees. Preferred to ours."""
    currency: str = UNKNOWN
    provenance: Provenance = "broker"
    unconfirmed: bool = False
    signal: str = UNLABELLED
    stop_price: Decimal | None = None
    leverage: Decimal | None = None
    volatility: Volatility = UNKNOWN
    trend: Trend = UNKNOWN
    intent_id: str | None = None
    confidence: float | None = None
    rationale: str | None = None
    context: str | None = None

    @property
    def direction(self) -> Side:
        """The side of a position that it opens."""
        return "long" if self.side == "buy" else "short"

    @property
    def value(self) -> Decimal:
        return abs(self.quantity * self.price) * self.multiplier

    @property
    def order(self) -> tuple[datetime, int, str]:
        """Fills at the same instant go by id, shorter first, so that numeric ids sort as numbers."""
        return self.at, len(self.id), self.id


class Folded(NamedTuple):
    trade: Trade
    first: Fill
    opened_with: Decimal | None
    """How much of the first fill opened the trade. None for a close whose open is not known."""
    exits: list[Exit]


def fold(fills: Iterable[Fill]) -> Iterator[Folded]:
    """The trades of one position's fills, which must be in order and start from flat."""
    position: _Position | None = None
    for fill in fills:
        if fill.reduce_only and (position is None or fill.side == position.first.side):
            if fill.gross_pnl is not None:
                yield _close_without_open(fill, fill.gross_pnl)
        elif position is None:
            position = _Position(fill)
        elif len({fill.currency, position.first.currency, UNKNOWN}) > 2:
            raise InputError(
                f"currency: fill {fill.id} is in {fill.currency}, but its position is in "
                f"{position.first.currency}; convert it, or give it a position of its own"
            )
        elif fill.side == position.first.side:
            position.add(fill)
        elif fill.quantity < position.open_quantity:
            position.reduce(fill, fill.quantity)
        elif fill.quantity == position.open_quantity or fill.reduce_only:
            position.reduce(fill, position.open_quantity)
            yield position.folded("closed")
            position = None
        else:
            opening = opening_part(fill, fill.quantity - position.open_quantity)
            closing_fees = None if fill.fees is None else fill.fees - (opening.fees or 0)
            position.reduce(replace(fill, fees=closing_fees), position.open_quantity)
            yield position.folded("reversed")
            position = _Position(opening)
    if position:
        yield position.folded("partial" if position.exits else "open")


def entering(fills: Iterable[Fill]) -> Iterator[Fill]:
    """Of one position's fills, in order and from flat, the parts that opened or enlarged it."""
    held = Decimal(0)
    for fill in fills:
        way = direction(fill.direction)
        closing = min(fill.quantity, max(-way * held, Decimal(0)))
        opening = Decimal(0) if fill.reduce_only else fill.quantity - closing
        held += way * (closing + opening)
        if opening:
            yield opening_part(fill, opening)


def opening_part(fill: Fill, quantity: Decimal) -> Fill:
    """The part of a reversing fill that opens the next trade, with its share of the fees."""
    if quantity == fill.quantity:
        return fill
    fees = None if fill.fees is None else _share(fill.fees, quantity, fill.quantity)
    return replace(fill, quantity=quantity, fees=fees, gross_pnl=None)


def _share(amount: Decimal, part: Decimal, whole: Decimal) -> Decimal:
    """Rounded, so that the remainder is exact and the parts add up."""
    share = amount * part / whole
    return (
        share.quantize(_SMALLEST_SHARE).normalize()
        if len(share.as_tuple().digits) > 20 > share.adjusted()
        else share
    )


@dataclass
class _Position:
    first: Fill
    open_quantity: Decimal = Decimal(0)
    open_cost: Decimal = Decimal(0)
    entered: Decimal = Decimal(0)
    entry_value: Decimal = Decimal(0)
    exit_value: Decimal = Decimal(0)
    peak_cost: Decimal = Decimal(0)
    gross: Decimal = Decimal(0)
    fees: Decimal | None = None
    exits: list[Exit] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.add(self.first)

    def add(self, fill: Fill) -> None:
        self.open_quantity += fill.quantity
        self.open_cost += fill.quantity * fill.price
        self.peak_cost = max(self.peak_cost, self.open_cost)
        self.entered += fill.quantity
        self.entry_value += fill.quantity * fill.price
        self.fees = add_known(self.fees, fill.fees)

    def reduce(self, fill: Fill, quantity: Decimal) -> None:
        is_last = quantity == self.open_quantity
        cost = self.open_cost if is_last else _share(self.open_cost, quantity, self.open_quantity)
        gross = fill.gross_pnl
        if gross is None:
            gross = direction(self.first.direction) * (quantity * fill.price - cost) * self.first.multiplier
        self.open_quantity -= quantity
        self.open_cost -= cost
        self.exit_value += quantity * fill.price
        self.gross += gross
        self.fees = add_known(self.fees, fill.fees)
        self.exits.append(_exit(fill, quantity, gross))

    def folded(self, status: Status) -> Folded:
        first, exited = self.first, self.entered - self.open_quantity
        trade = Trade(
            id=FILL_PREFIX + first.id,
            account=first.account,
            symbol=first.symbol,
            side=first.direction,
            signal=first.signal,
            status=status,
            provenance=first.provenance,
            unconfirmed=first.unconfirmed,
            opened_at=first.at,
            closed_at=None if self.open_quantity else self.exits[-1].at,
            entry_price=self.entry_value / self.entered,
            exit_price=self.exit_value / exited if exited else None,
            stop_price=first.stop_price,
            quantity=self.entered,
            stake=self.peak_cost * first.multiplier / (first.leverage or 1) if self.peak_cost > 0 else None,
            leverage=first.leverage,
            exposure=abs(self.open_cost) * first.multiplier if self.open_quantity else None,
            fees=self.fees,
            pnl=self.gross - (self.fees or 0) if self.exits else None,
            currency=first.currency,
            volatility=first.volatility,
            trend=first.trend,
            intent_id=first.intent_id,
            confidence=first.confidence,
            rationale=first.rationale,
            context=first.context,
        )
        return Folded(trade, first, first.quantity, self.exits)


def _close_without_open(fill: Fill, gross: Decimal) -> Folded:
    exit = _exit(fill, fill.quantity, gross)
    trade = Trade(
        id=FILL_PREFIX + fill.id,
        account=fill.account,
        symbol=fill.symbol,
        side="long" if fill.side == "sell" else "short",
        signal=fill.signal,
        provenance=fill.provenance,
        unconfirmed=fill.unconfirmed,
        closed_at=fill.at,
        exit_price=fill.price,
        quantity=fill.quantity,
        fees=fill.fees,
        pnl=exit.pnl,
        currency=fill.currency,
    )
    return Folded(trade, fill, None, [exit])


def _exit(fill: Fill, quantity: Decimal, gross: Decimal) -> Exit:
    return Exit(
        at=fill.at,
        quantity=quantity,
        price=fill.price,
        fees=fill.fees,
        pnl=gross - (fill.fees or 0),
        volatility=fill.volatility,
        trend=fill.trend,
        confidence=fill.confidence,
        rationale=fill.rationale,
        context=fill.context,
    )
