"""Says which deals belong to one position, where the table names no positions.

A netting account has one position a symbol. On a hedging account, a closing deal's profit and price show
at what price its position was opened.
"""

import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate
from operator import attrgetter
from statistics import median

from tradelore.adapters.importers.metatrader.deals import OPPOSITE, Deal, in_order, point_value
from tradelore.core.domain.trade import direction
from tradelore.core.domain.values import Side

_NEAREST = 200
"""Open positions that are tried on each side of the price looked for."""
_CENT = 0.011
_RATE_DRIFT = 0.02
_NAMED = re.compile(r"#(\d+)")
_BY_PRICE = attrgetter("price")


@dataclass(slots=True, eq=False)
class _Lot:
    price: float
    left: Decimal
    number: int
    deals: list[Deal]


def paired(deals: Iterable[Deal], is_hedging: bool | None = None) -> Iterator[list[Deal]]:
    """Lists of deals in order, none of which holds two positions at once."""
    by_symbol = defaultdict(list)
    for deal in sorted(deals, key=in_order):
        by_symbol[deal.symbol].append(deal)
    if is_hedging is None and any(map(_shows_hedging, by_symbol.values())):
        is_hedging = True
    if is_hedging is None and any(deal.direction == "in/out" for each in by_symbol.values() for deal in each):
        is_hedging = False
    for each in by_symbol.values():
        yield from (is_hedging is not False and _hedged(each, bool(is_hedging))) or [each]


def _shows_hedging(deals: Sequence[Deal]) -> bool:
    held: dict[Side, Decimal] = defaultdict(Decimal)
    for deal in deals:
        other = OPPOSITE[deal.side]
        if deal.direction == "in/out":
            return False
        if deal.direction == "out by" or (deal.direction == "in" and held[other] > 0):
            return True
        if deal.direction == "in":
            held[deal.side] += deal.volume
        else:
            held[other] = max(held[other] - deal.volume, Decimal(0))
    return False


def _hedged(deals: Sequence[Deal], is_certain: bool) -> list[list[Deal]] | None:
    """None if a deal closes several entries at once, as only netting can."""
    values, positions = _point_values(deals), []
    lots: dict[Side, list[_Lot]] = {"long": [], "short": []}
    by_order: dict[str | None, _Lot] = {}
    for number, deal in enumerate(deals):
        if deal.direction == "in":
            lot = by_order.get(deal.order)
            if lot and lot.left and deal.order not in (None, "0"):  # One order, filled in parts.
                lot.left += deal.volume
                lot.deals.append(deal)
            else:
                lot = by_order[deal.order] = _Lot(float(deal.price), deal.volume, number, [deal])
                insort(lots[deal.side], lot, key=_BY_PRICE)
                positions.append(lot.deals)
            continue
        held = lots[OPPOSITE[deal.side]]
        place = _closed_by(deal, held, values.get(deal.ticket))
        if place is None and held and not is_certain:
            return None
        if place is None and (place := _pooled(held, deal.volume)) is None:
            positions.append([deal])
            continue
        held[place].deals.append(deal)
        held[place].left -= deal.volume
        if not held[place].left:
            del held[place]
    return list(filter(None, positions))


def _pooled(held: list[_Lot], volume: Decimal) -> int | None:
    """If earlier partial closes were paired wrongly, no lot may be large enough. Then some become one."""
    sums = accumulate(lot.left for lot in held[:_NEAREST])
    last = next((place for place, total in enumerate(sums) if total >= volume), None)
    if last is None:
        return None
    for lot in held[1 : last + 1]:
        held[0].left += lot.left
        held[0].deals += lot.deals
        lot.left, lot.deals[:] = Decimal(0), []
    del held[1 : last + 1]
    held[0].deals.sort(key=in_order)
    return 0


def _closed_by(deal: Deal, held: Sequence[_Lot], value: float | None) -> int | None:
    """The place of the lot that it closes. Of equals, the oldest."""
    price, profit = float(deal.price), float(deal.profit)
    gain = -direction(deal.side) * float(deal.volume) * (value or 1)
    named = _NAMED.findall(deal.record.values.get("Comment", "")) if deal.direction == "out by" else []

    def misfit(place: int) -> tuple[bool, bool, bool, float, int]:
        lot = held[place]
        expected = gain * (price - lot.price)
        error = abs(expected - profit) if value else float(expected * profit < 0)
        is_off = error > (_CENT + _RATE_DRIFT * abs(profit) if value else 0)
        return lot.deals[0].order not in named, is_off, lot.left != deal.volume, error, lot.number

    middle = bisect_left(held, price - profit / gain if value else price, key=_BY_PRICE)
    near = range(max(middle - _NEAREST, 0), min(middle + _NEAREST, len(held)))
    return min((place for place in near if held[place].left >= deal.volume), key=misfit, default=None)


def _point_values(deals: Sequence[Deal]) -> dict[str, float]:
    """For each deal. A side's sums from flat to flat give it, however its deals are paired."""
    runs: list[list[Deal]] = []
    current: dict[Side, tuple[Decimal, list[Deal]]] = {}
    for deal in deals:
        is_entry = deal.direction == "in"
        side = deal.side if is_entry else OPPOSITE[deal.side]
        held, run = current.pop(side, (Decimal(0), []))
        if not run:
            runs.append(run)
        run.append(deal)
        if (held := held + (deal.volume if is_entry else -deal.volume)) > 0:
            current[side] = held, run
    values = [point_value(run) for run in runs]
    if not any(values):
        return {}
    usual = median(filter(None, values))
    return {
        deal.ticket: float(value or usual) for run, value in zip(runs, values, strict=True) for deal in run
    }
