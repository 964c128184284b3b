"""Any other exchange, through ccxt's unified calls.

Nothing is assumed of which end of a period a page comes from. Both ends are asked for again until no
answer brings anything new, and what cannot be shown to be whole is refused.
"""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from tradelore.adapters.brokers.exchanges.link import Link
from tradelore.adapters.brokers.exchanges.venue import (
    DAY,
    MAX_PAGES,
    SECOND,
    Round,
    Step,
    Window,
    endless,
    listed,
    moment,
)
from tradelore.adapters.importers.exchanges.executions import Execution
from tradelore.adapters.importers.exchanges.markets import Market
from tradelore.adapters.importers.exchanges.sheet import parse_way
from tradelore.core.domain.errors import BrokerError, InputError
from tradelore.core.domain.values import parse_currency, parse_decimal, parse_positive, shown
from tradelore.core.domain.wire import time_text

_USUAL_DAYS = 30
_LARGEST_PAGE = 100
_UNSTATED_PAGE = 50
_GROSS_RESULTS = {"okx": "fillPnl", "hyperliquid": "closedPnl"}

_Row = dict[str, Any]


class _UnfitError(BrokerError):
    """The exchange's paging cannot be trusted to give everything."""


class AnyExchange:
    needs_symbols = True

    def __init__(self, link: Link) -> None:
        if not link.exchange.has.get("fetchMyTrades"):
            raise InputError(f"ccxt cannot list an account's fills on {link.name}; import a file instead")
        self._link = link

    def can_trade(self) -> bool:
        return False

    def steps(self, asked: Round) -> Iterator[Step]:
        self._link.call(self._link.exchange.load_markets)
        markets = {market["symbol"]: market for market in map(self._listing, asked.symbols)}.values()
        limits = [self._limits(market) for market in markets]
        kept_days = min(filter(None, (each.get("daysBack") for each in limits)), default=None)
        days = min(7, *(each.get("untilDays") or 1 for each in limits))
        page = min(_LARGEST_PAGE, *(each.get("limit") or _UNSTATED_PAGE for each in limits))
        if asked.reached is None and any(market["contract"] for market in markets):
            asked.warn(
                "Positions were taken to be flat at the start; if one was not, give an earlier --since."
            )
        for window in asked.windows(asked.start(kept_days, _USUAL_DAYS), days * DAY - 4 * SECOND):
            yield asked.step(
                window, [each for one in markets for each in self._read(asked, one, window, page)]
            )

    def settle(self, asked: Round, executions: list[Execution], *, is_whole: bool) -> None:
        """Funding names no side, so it goes to that of the latest fill."""
        executions.sort(key=lambda each: (each.at, len(each.id or ""), each.id))
        latest = {each.market: each.position for each in reversed(executions) if each.quantity}
        for each in executions:
            if each.quantity:
                latest[each.market] = each.position
            else:
                each.position = latest.get(each.market)

    def _listing(self, symbol: str) -> _Row:
        market: _Row = self._link.call(self._link.exchange.market, symbol)
        if market.get("option") or not (market["spot"] or market["linear"] or market["inverse"]):
            raise InputError(
                f"--symbol: {shown(symbol)} is neither spot, linear nor inverse, and is not read"
            )
        return market

    def _limits(self, market: _Row) -> _Row:
        features = (self._link.exchange.features or {}).get(market["type"]) or {}
        if market["contract"]:
            features = features.get("linear" if market["linear"] else "inverse") or {}
        return features.get("fetchMyTrades") or {}

    def _read(self, asked: Round, listing: _Row, window: Window, page: int) -> Iterator[Execution]:
        exchange, market = self._link.exchange, _market(listing)
        for row in self._walk(exchange.fetch_my_trades, market.symbol, window, page):
            yield self._execution(asked, market, row)
        if not listing["swap"]:
            return
        try:
            if not exchange.has.get("fetchFundingHistory"):
                raise _UnfitError
            funding = self._walk(exchange.fetch_funding_history, market.symbol, window, page)
        except _UnfitError:
            asked.warn(f"The funding of {self._link.name} cannot be read whole, so results may lack it.")
            return
        for row in funding:
            yield Execution(
                id=f"{market.symbol}:funding:{row['timestamp']}:{row['id']}",
                place="funding",
                account=asked.account,
                market=market,
                side="buy",
                quantity=Decimal(0),
                price=Decimal(0),
                at=moment(row["timestamp"]),
                fee=-parse_decimal(row["amount"]),
                fee_currency=row["code"],
            )

    def _walk(self, fetch: Callable[..., Any], symbol: str, window: Window, page: int) -> list[_Row]:
        """Each request reaches a second further, for exchanges that round its bounds or leave them out."""
        name, found, spans = self._link.name, dict[tuple[int, str], _Row](), [window]
        for _ in range(MAX_PAGES):
            if not spans:
                return [row for (at, _), row in found.items() if window[0] <= at <= window[1]]
            first, last = spans.pop()
            rows = listed(self._link.call(fetch, symbol, first - SECOND, page, {"until": last + SECOND}))
            keyed = {(int(row["timestamp"]), row["id"]): row for row in rows}
            if len(keyed) < len(rows) or any(at > last + 2 * SECOND for at, _ in keyed):
                problem = (
                    "gives fills no ids of their own"
                    if len(keyed) < len(rows)
                    else "ignores the period asked for"
                )
                raise _UnfitError(f"{name} {problem}, so fills could be lost; import a file instead")
            times = [at for at, _ in keyed]
            if keyed.keys() - found.keys():
                found |= keyed
                spans += [(first, max(first, min(*times, last))), (min(last, max(*times, first)), last)]
            elif len(rows) >= page:
                raise _UnfitError(
                    f"{name} has a full page of {symbol} fills at {time_text(moment(times[0]))}, and may "
                    "have more; record those yourself, and go on after them with --since"
                )
        raise endless(name)

    def _execution(self, asked: Round, market: Market, row: _Row) -> Execution:
        fees = [fee for fee in row["fees"] or [row["fee"]] if fee and fee.get("cost") is not None]
        paid = [fee for fee in fees if fee["cost"]]
        if len({fee["currency"] for fee in paid}) > 1:
            raise ValueError(f"fill {row['id']} has fees in several currencies")
        if not fees:
            asked.warn(f"{self._link.name} gave some fills no fee, so their results are gross.")
        each = Execution(
            id=f"{market.symbol}:{row['id'] or row['timestamp']}",
            place=f"trade {row['id']}",
            account=asked.account,
            market=market,
            side=parse_way(row["side"]),
            quantity=parse_positive(row["amount"]),
            price=parse_positive(row["price"]),
            at=moment(row["timestamp"]),
            fee=sum((parse_decimal(fee["cost"]) for fee in fees), Decimal(0)) if fees else None,
            fee_currency=paid[0]["currency"] if paid else None,
        )
        info = row["info"] if isinstance(row["info"], dict) else {}
        each.intent_id = next(filter(None, map(info.get, ("clOrdId", "clientOrderId", "cloid"))), None)
        if market.contract != "spot":
            if gross := info.get(_GROSS_RESULTS.get(self._link.name)):
                each.gross_pnl = parse_decimal(gross)
            side = str(info.get("posSide") or info.get("positionSide")).lower()
            if side in ("long", "short"):
                each.belongs_to("long" if side == "long" else "short")
        return each


def _market(listing: _Row) -> Market:
    symbol, base = listing["symbol"], listing["base"]
    if listing["spot"]:
        return Market(symbol, base, parse_currency(listing["quote"]), "spot")
    size = parse_positive(listing["contractSize"])
    return Market(
        symbol, base, parse_currency(listing["settle"]), "linear" if listing["linear"] else "inverse", size
    )
