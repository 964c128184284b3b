"""Fills folded into trades, for files and live feeds alike.

The result depends on the set of fills, never on the order they arrived in. Nothing is carried past a fill
that opens a trade, so a fold can start again from any such fill.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Context, Decimal
from typing import Any, NamedTuple

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.fills import Fill, closing_part, opening_part, share, tidied
from tradelore.core.domain.lifecycle import Exit, add_known
from tradelore.core.domain.trade import FILL_PREFIX, Trade, direction
from tradelore.core.domain.values import UNKNOWN, Status
from tradelore.core.domain.wire import decimal_text

EARLIER_SUFFIX = ":earlier"
"""Ends the id of a trade whose first known fill went on to open another."""

_DUST = Decimal("0.02")
_ZERO = Decimal(0)
_PRICES = Context(prec=20)
_REASONING = ("volatility", "trend", "confidence", "rationale", "context")
_OWNERSHIP = ("account", "symbol", "signal", "provenance", "unconfirmed")


class Folded(NamedTuple):
    trade: Trade
    first: Fill
    opened_with: Decimal | None
    """How much of the first fill opened the trade. None for a close whose open is not known."""
    exits: list[Exit]
    fills: list[Fill]
    """Each that had a part in it."""
    entries: list[Fill]
    """The parts that opened or enlarged it."""


def fold(fills: Iterable[Fill], unmatched: list[Fill] | None = None) -> Iterator[Folded]:
    """The trades of one position's fills, which must be in order.

    `unmatched` is given what is in no trade: closes with neither an open nor a stated result, and charges.
    """
    folder = _Folder([] if unmatched is None else unmatched)
    for fill in fills:
        yield from folder.take(fill) if fill.quantity else folder.charge(fill)
    yield from folder.finish()


class _Folder:
    def __init__(self, unmatched: list[Fill]) -> None:
        self._unmatched = unmatched
        self._position: _Tally | None = None
        self._earlier: _Tally | None = None
        """Closes of a position that was opened before the first fill. With no open between, they are one."""
        self._charges: list[Fill] = []

    def charge(self, fill: Fill) -> tuple[()]:
        if fill.fees is None and fill.other_fees is None:  # What is left of a cancelled fill.
            return ()
        if self._position:
            self._position.charge(fill)
        else:
            self._charges.append(fill)
        return ()

    def take(self, fill: Fill) -> Iterator[Folded]:
        position = self._position
        held = position.open_quantity if position and position.first.side != fill.side else _ZERO
        closing = _closing(fill, held)
        opening = fill.quantity - closing
        if closing and position and held:
            is_stated = fill.gross_pnl is not None or fill.net_pnl is not None
            known = closing if is_stated or opening else min(closing, held)
            position.reduce(closing_part(fill, known), held if opening else min(closing, held), fill)
            if known < closing and fill.quantity - known > _DUST * fill.quantity:
                self._unmatched.append(fill)
            if not position.open_quantity:
                self._position = None
                yield position.folded("reversed" if opening else "closed")
        elif closing:
            yield from self._close_earlier(closing_part(fill, closing), fill)
        if opening:
            # On the other side, the broker says that we were flat, so fills are missing.
            if self._position is None or self._position.is_flat or self._position.first.side != fill.side:
                yield from self.finish()
                self._position = _Tally(fill)
            self._position.add(opening_part(fill, opening), fill)

    def finish(self) -> Iterator[Folded]:
        earlier, position = self._earlier, self._position
        self._unmatched += self._charges
        self._earlier, self._position, self._charges = None, None, []
        if earlier:
            yield earlier.folded("closed")
        if position:
            yield position.folded("closed" if position.is_flat else "partial" if position.exits else "open")

    def _close_earlier(self, part: Fill, fill: Fill) -> Iterator[Folded]:
        if fill.gross_pnl is None and fill.net_pnl is None:
            self._unmatched.append(fill)
            return
        if self._earlier and self._earlier.first.side != fill.side:
            yield self._earlier.folded("closed")
            self._earlier = None
        self._earlier = self._earlier or _Tally(fill, EARLIER_SUFFIX if part is not fill else "")
        while self._charges:
            self._earlier.charge(self._charges.pop(0))
        self._earlier.reduce(part, part.quantity, fill)


def _closing(fill: Fill, held: Decimal) -> Decimal:
    """How much of a fill closes something, given how much is held on the other side."""
    if fill.reduce_only or (fill.contract == "spot" and fill.side == "sell"):
        return fill.quantity
    if fill.closes is not None:
        return fill.closes
    if not held and (fill.gross_pnl or fill.net_pnl):
        return fill.quantity
    return min(fill.quantity, held)


@dataclass
class _Tally:
    """One trade so far. Without entries, it is made of closes whose open is not known."""

    first: Fill
    suffix: str = ""
    open_quantity: Decimal = _ZERO
    open_cost: Decimal = _ZERO
    peak_quantity: Decimal = _ZERO
    peak_cost: Decimal = _ZERO
    entered: Decimal = _ZERO
    entry_worth: Decimal = _ZERO
    exited: Decimal = _ZERO
    exit_worth: Decimal = _ZERO
    entry_fees: Decimal = _ZERO
    charges: Decimal = _ZERO
    fees: Decimal | None = None
    other_fees: dict[str, Decimal] = field(default_factory=dict)
    exited_net: Decimal = _ZERO
    """How much went in exits whose stated result bears their share of the entry's fees."""
    currency: str = UNKNOWN
    exits: list[Exit] = field(default_factory=list)
    entries: list[Fill] = field(default_factory=list)
    fills: list[Fill] = field(default_factory=list)

    @property
    def is_flat(self) -> bool:
        """Fees and lot sizes leave a little of a coin. Selling it before the next buy counts here."""
        return self.open_quantity <= (_DUST * self.peak_quantity if self.first.contract == "spot" else 0)

    def add(self, part: Fill, fill: Fill) -> None:
        self._note(part, fill)
        worth = part.worth(part.quantity)
        self.open_quantity += part.quantity
        self.open_cost += worth
        self.peak_quantity = max(self.peak_quantity, self.open_quantity)
        self.peak_cost = max(self.peak_cost, self.open_cost)
        self.entered += part.quantity
        self.entry_worth += worth / part.multiplier
        self.entry_fees += part.fees or 0
        self.entries.append(part)

    def charge(self, fill: Fill) -> None:
        self._note(fill, fill)
        self.charges += fill.fees or 0

    def reduce(self, part: Fill, quantity: Decimal, fill: Fill) -> None:
        self._note(part, fill)
        worth, gross = part.worth(quantity), part.gross_pnl
        if self.entries:
            is_last = quantity == self.open_quantity
            cost = self.open_cost if is_last else share(self.open_cost, quantity, self.open_quantity)
            self.open_quantity -= quantity
            self.open_cost -= cost
            way = direction(self.first.direction) * (-1 if part.contract == "inverse" else 1)
            gross = tidied(way * (worth - cost)) if gross is None else gross
        self.exited += quantity
        self.exit_worth += worth / part.multiplier
        self.exited_net += 0 if part.net_pnl is None else quantity
        pnl = (gross or _ZERO) - (part.fees or 0) if part.net_pnl is None else part.net_pnl
        reasoning = {name: getattr(part, name) for name in _REASONING}
        self.exits.append(
            Exit(at=part.at, quantity=quantity, price=part.price, fees=part.fees, pnl=pnl, **reasoning)
        )

    def folded(self, status: Status) -> Folded:
        first, is_open = self.first, status in ("open", "partial")
        entry_fees = self.entry_fees
        if entry_fees and self.exited_net:
            entry_fees = share(entry_fees, self.exited - self.exited_net, self.entered)
        costs = self.charges + entry_fees
        unpriced = " and ".join(
            f"{decimal_text(fee)} {code}" for code, fee in sorted(self.other_fees.items())
        )
        trade = Trade(
            id=FILL_PREFIX + first.id + self.suffix,
            **{name: getattr(first, name) for name in _OWNERSHIP},
            **(self._opening() if self.entries else self._unknown_opening()),
            status=status,
            currency=self.currency,
            closed_at=None if is_open else self.exits[-1].at,
            exit_price=self._mean_price(self.exited, self.exit_worth) if self.exits else None,
            exposure=tidied(abs(self.open_cost)) if is_open else None,
            fees=self.fees,
            pnl=sum((exit.pnl or _ZERO for exit in self.exits), _ZERO) - costs if self.exits else None,
            notes=f"Fees of {unpriced} had no known rate, and are not in the result." if unpriced else None,
        )
        opened_with = self.entries[0].quantity if self.entries else None
        return Folded(trade, first, opened_with, self.exits, self.fills, self.entries)

    def _opening(self) -> dict[str, Any]:
        first = self.first
        return {
            **{name: getattr(first, name) for name in (*_REASONING, "stop_price", "leverage", "intent_id")},
            "side": first.direction,
            "opened_at": first.at,
            "entry_price": self._mean_price(self.entered, self.entry_worth),
            "quantity": self.entered,
            "stake": tidied(self.peak_cost / (first.leverage or 1)) if self.peak_cost > 0 else None,
        }

    def _unknown_opening(self) -> dict[str, Any]:
        return {"side": "long" if self.first.side == "sell" else "short", "quantity": self.exited}

    def _mean_price(self, quantity: Decimal, worth: Decimal) -> Decimal:
        return _PRICES.plus(quantity / worth if self.first.contract == "inverse" else worth / quantity)

    def _note(self, part: Fill, fill: Fill) -> None:
        first = self.first
        if len({part.currency, self.currency, UNKNOWN}) > 2:
            raise InputError(
                f"currency: fill {part.id} is in {part.currency}, but its position is in "
                f"{self.currency}; convert it, or give it a position of its own"
            )
        if part.quantity and (part.contract == "inverse") != (first.contract == "inverse"):
            raise InputError(
                f"contract: fill {part.id} is {part.contract}, but its position is {first.contract}; "
                "correct it, or give it a position of its own"
            )
        self.currency = part.currency if self.currency == UNKNOWN else self.currency
        self.fees = add_known(self.fees, part.fees)
        if part.other_currency and part.other_fees:
            self.other_fees[part.other_currency] = (
                self.other_fees.get(part.other_currency, 0) + part.other_fees
            )
        self.fills.append(fill)
