"""One row of trades, from any kind of statement. Its fields go by the names of Flex's CSV columns."""

import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Context, Decimal

from tradelore.adapters.importers.ibkr import names
from tradelore.adapters.importers.ibkr.cells import Cells
from tradelore.adapters.importers.identity import fingerprint
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.record import Record
from tradelore.core.domain.lifecycle import add_known
from tradelore.core.domain.values import UNKNOWN, parse_currency, parse_label

_BOOKED = {"Ep", "A", "Ex", "AEx", "MEx", "GEA"}
_PAIR = re.compile(r"[A-Z]{3}\.[A-Z]{3}")
_CENT = Decimal("0.01")


@dataclass(frozen=True, slots=True, kw_only=True)
class Execution:
    place: str
    account: str | None
    symbol: str
    category: str
    currency: str
    at: datetime
    written_at: datetime
    quantity: Decimal
    """Negative for a sale."""
    price: Decimal
    multiplier: Decimal = Decimal(1)
    closes: Decimal | None = None
    fees: Decimal | None = None
    other_fees: Decimal | None = None
    other_currency: str | None = None
    net_pnl: Decimal | None = None
    id: str | None = None
    trade_id: str | None = None
    """For a cancellation, that of the trade which it takes back."""
    intent_id: str | None = None
    is_cancellation: bool = False
    is_booked: bool = False
    """An expiry, an assignment, an exercise or a split: no order made it."""

    @property
    def content(self) -> str:
        moment = self.written_at.isoformat()
        return fingerprint(self.account, self.symbol, self.currency, moment, self.quantity, self.price)


def is_conversion(record: Record) -> bool:
    category = record.values.get("AssetClass")
    return category == "CASH" if category else bool(_PAIR.fullmatch(record.values.get("Symbol", "")))


def currency_of(record: Record, options: Options) -> str:
    return record.optional(parse_currency, "CurrencyPrimary") or options.currency or UNKNOWN


def read_execution(record: Record, cells: Cells, options: Options) -> Execution:
    said = record.values
    category, currency = said.get("AssetClass", ""), currency_of(record, options)
    codes = set(re.split(r"[;, ]+", f"{said.get('Open/CloseIndicator', '')};{said.get('Notes/Codes', '')}"))
    way, kind = said.get("Buy/Sell", "").upper(), said.get("TransactionType", "")
    is_cancellation = "Ca" in codes or "(CA" in way or kind.endswith("Cancel")
    quantity: Decimal = record.required(cells.number, "Quantity")  # type: ignore[assignment]
    price: Decimal = record.required(cells.number, "TradePrice")  # type: ignore[assignment]
    if way == "SELL" and not is_cancellation:
        quantity = -abs(quantity)
    net_pnl = record.optional(cells.number, "FifoPnlRealized")
    fees, other_fees, other_currency = _costs(record, cells, currency)
    return Execution(
        place=record.place,
        account=record.optional(parse_label, "ClientAccountID"),
        symbol=_symbol(record, cells, category, currency),
        category=category,
        currency=currency,
        at=record.required(cells.time, "DateTime"),
        written_at=record.required(cells.written_time, "DateTime"),
        quantity=quantity,
        price=price,
        multiplier=_multiplier(record, cells, abs(quantity * price), net_pnl),
        closes=_closes(codes, abs(quantity), net_pnl),
        fees=fees,
        other_fees=other_fees,
        other_currency=other_currency,
        net_pnl=net_pnl,
        id=record.optional(_id, "IBExecID"),
        trade_id=record.optional(_id, "OrigTradeID" if is_cancellation else "TradeID"),
        intent_id=names.intent_id(said.get("OrderReference")),
        is_cancellation=is_cancellation,
        is_booked=kind == "BookTrade" or not _BOOKED.isdisjoint(codes),
    )


def _id(cell: str) -> str | None:
    return None if cell in ("0", "N/A", "-", "--") else parse_label(cell)


def _symbol(record: Record, cells: Cells, category: str, currency: str) -> str:
    def named(written: str) -> str:
        terms = None
        if names.is_bare(written, category):
            expiry = record.optional(cells.written_time, "Expiry")
            terms = names.Terms(
                expiry, record.values.get("Put/Call"), record.optional(cells.number, "Strike")
            )
        return names.symbol_name(written, category, currency, terms)

    return record.required(named, "Symbol", "Description")


def _closes(codes: set[str], quantity: Decimal, net_pnl: Decimal | None) -> Decimal | None:
    """A fill through zero has both codes, and does not say how much of it closed."""
    if "O" in codes:
        return None if "C" in codes or net_pnl else Decimal(0)
    return quantity if "C" in codes else None


def _costs(record: Record, cells: Cells, currency: str) -> tuple[Decimal | None, Decimal | None, str | None]:
    """A statement writes a cost as negative, and a rebate as positive."""
    commission, tax = (record.optional(cells.number, name) for name in ("IBCommission", "Taxes"))
    paid_in = record.optional(parse_currency, "IBCommissionCurrency")
    if commission and paid_in and currency not in (paid_in, UNKNOWN):
        return -tax if tax else None, -commission, paid_in
    total = add_known(commission, tax or None)
    return total and -total, None, None


def _multiplier(record: Record, cells: Cells, worth: Decimal, net_pnl: Decimal | None) -> Decimal:
    category = record.values.get("AssetClass")
    unit = _CENT if category in names.BONDS else Decimal(1)  # A bond's price is a percentage.
    if stated := record.optional(cells.number, "Multiplier"):
        return stated if stated == unit else stated * unit
    if worth and (proceeds := record.optional(cells.number, "Proceeds")):
        return _roundest_ratio(abs(proceeds), worth, unit)
    if worth and category in names.DERIVATIVES:
        if net_pnl is None:
            problem = "is missing, so the result is unknown; add it to the query, and export again"
            raise record.source.error(problem, record.place, "Multiplier")
        record.source.warn("Some contracts have no multiplier, so their stake is too small; add that field.")
    return unit


def _roundest_ratio(proceeds: Decimal, worth: Decimal, likeliest: Decimal) -> Decimal:
    """Both are printed rounded, so their plain ratio would be 99.99998."""
    ratios = (Context(prec=digits).divide(proceeds, worth) for digits in range(1, 8))
    slack = _CENT + proceeds / 100_000
    return next(each for each in (likeliest, *ratios) if abs(each * worth - proceeds) <= slack) + 0
