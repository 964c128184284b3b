"""Reading trades and totals."""

from dataclasses import dataclass
from decimal import Decimal

from tradelore.core.domain import validation as checked
from tradelore.core.domain.lifecycle import Add, Exit
from tradelore.core.domain.trade import Trade
from tradelore.core.domain.values import Provenance
from tradelore.core.operations.operation import READERS, Limit, Offset, Operation, Request
from tradelore.core.operations.trades import OnTrade


class Selection(Request):
    """Totals of the trades that match every filter given."""

    account: checked.Label | None = None
    symbol: checked.Symbol | None = None
    side: checked.Side | None = None
    signal: checked.Label | None = None
    provenance: checked.Provenance | None = None
    as_of: checked.Time | None = None
    """Leave out trades opened later, and show as open those that closed later."""


class TradesRequest(Selection):
    """The trades that match every filter given, newest first."""

    status: checked.Status | None = None
    limit: Limit = 50
    offset: Offset = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class TradePage:
    total: int
    trades: tuple[Trade, ...]


class TradeRequest(OnTrade):
    """One trade, with its exit decisions."""

    as_of: checked.Time | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class TradeDetail:
    trade: Trade
    adds: tuple[Add, ...]
    exits: tuple[Exit, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Subtotal:
    """The trades of one account, provenance and currency."""

    account: str
    provenance: Provenance
    currency: str
    closed_trades: int
    open_trades: int
    wins: int
    losses: int
    net_pnl: Decimal
    fees: Decimal | None
    """None unless every closed trade states its fees."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Stats:
    """Invalidated trades are left out, and so are shadow trades unless they are asked for."""

    closed_trades: int
    open_trades: int
    net_pnl: dict[str, Decimal]
    """Realised and net of costs, by currency. Partial exits of open trades count."""
    subtotals: tuple[Subtotal, ...]


QUERY_TRADES = Operation("query_trades", TradesRequest, TradePage, roles=READERS)
QUERY_TRADE = Operation("query_trade", TradeRequest, TradeDetail, roles=READERS)
QUERY_STATS = Operation("query_stats", Selection, Stats, roles=READERS)
