"""An execution as an exchange states it, in a file or to a sync, and the fill that it becomes.

Both go through here, so that they give one execution the same id, quantity and fees.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from tradelore.adapters.importers.exchanges.markets import Market
from tradelore.adapters.importers.identity import Occurrences, fingerprint
from tradelore.core.domain.fills import tidied
from tradelore.core.domain.values import Side

Way = Literal["buy", "sell"]

SHORT_SIDE = "short"
"""The position of a hedged short. The long has none, so it joins fills that do not tell the mode."""

_RATE_HOLDS_FOR = timedelta(hours=24)


@dataclass(slots=True, kw_only=True)
class Execution:
    """With no quantity it is a charge."""

    place: str
    account: str
    market: Market
    side: Way
    quantity: Decimal
    price: Decimal
    at: datetime
    id: str | None = None
    """Without one, its content and `written_at` identify it."""
    written_at: datetime | None = None
    """Its time in no zone that a flag gave, if that is not `at`."""
    wallet: str | None = None
    fee: Decimal | None = None
    fee_currency: str | None = None
    gross_pnl: Decimal | None = None
    closes: Decimal | None = None
    position: str | None = None
    intent_id: str | None = None

    @property
    def change(self) -> Decimal:
        return self.quantity if self.side == "buy" else -self.quantity

    def belongs_to(self, side: Side) -> None:
        """On a hedged position of this side, it either only opens or only closes."""
        self.position = SHORT_SIDE if side == "short" else None
        self.closes = Decimal(0) if (self.side == "buy") == (side == "long") else self.quantity


def fill_fields(executions: Sequence[Execution]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The place and fields of each fill. The executions must be in order, and in whole seconds of it."""
    rates, seen = _Rates(executions), Occurrences()
    ranks: Counter[tuple[str, str, datetime]] = Counter()
    for each in executions:
        market, second = each.market, each.at.replace(microsecond=0)
        ranks[each.account, market.symbol, second] += bool(each.quantity)
        fields = {
            "id": each.id or _content_id(each, seen),
            "account": each.account,
            "symbol": market.symbol,
            "side": each.side,
            "quantity": each.quantity,
            "price": each.price,
            "at": each.at,
            "rank": ranks[each.account, market.symbol, second] if each.quantity else 0,
            "position": each.position,
            "closes": each.closes,
            "contract": market.contract,
            "multiplier": market.multiplier,
            "gross_pnl": each.gross_pnl,
            "currency": market.currency,
            "intent_id": each.intent_id,
        }
        yield each.place, fields | _costs(each, rates)


def _content_id(each: Execution, seen: Occurrences) -> str:
    written = f"{each.written_at or each.at:%Y%m%d%H%M%S}"
    digest = fingerprint(each.wallet, each.market.symbol, each.side, each.quantity, each.price, written)
    return f"{digest}-{seen.next(digest)}"


def _costs(each: Execution, rates: "_Rates") -> dict[str, Any]:
    fee, coin, market = each.fee, each.fee_currency, each.market
    if not fee or coin in (None, market.currency):
        return {"fees": fee}
    if coin == market.base and market.contract == "spot":
        held = each.quantity - fee if each.side == "buy" else each.quantity + fee
        return {"fees": tidied(fee * each.price), "quantity": held}
    rate = rates.near(coin or "", market.currency, each.at)
    return {"other_fees": fee, "other_currency": coin} if rate is None else {"fees": tidied(fee * rate)}


class _Rates:
    """The prices at which the account itself traded."""

    def __init__(self, executions: Sequence[Execution]) -> None:
        self._trades: dict[tuple[str, str], list[Execution]] = defaultdict(list)
        for each in executions:
            if each.quantity and each.market.contract != "inverse":
                self._trades[each.market.base, each.market.currency].append(each)
        for some in self._trades.values():
            some.sort(key=lambda each: each.at)

    def near(self, coin: str, currency: str, at: datetime) -> Decimal | None:
        if price := self._price((coin, currency), at):
            return price
        price = self._price((currency, coin), at)
        return 1 / price if price else None

    def _price(self, pair: tuple[str, str], at: datetime) -> Decimal | None:
        trades = self._trades.get(pair, [])
        after = bisect_left(trades, at, key=lambda each: each.at)
        nearest = min(trades[max(0, after - 1) : after + 1], key=lambda each: abs(each.at - at), default=None)
        return nearest.price if nearest and abs(nearest.at - at) <= _RATE_HOLDS_FOR else None


def file_cursor(account: str) -> str:
    """Begins the name of each cursor that holds the end of a file with which a sync shares no ids."""
    return f"exchange-file:{account}:"
