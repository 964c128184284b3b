"""From a trade to the setup and the outcome that memory knows it by."""

from collections.abc import Mapping

from tradelore.core.domain.symbols import canonical_signal, canonical_symbol
from tradelore.core.domain.trade import Trade, stake_free_results
from tradelore.core.domain.values import Side, Volatility, to_microseconds
from tradelore.core.gate.memory import Outcome, Setup

Aliases = Mapping[str, str]
"""From a canonical symbol to the one whose memory it shares."""


def setup_of(signal: str, side: Side, volatility: Volatility, symbol: str, aliases: Aliases) -> Setup:
    return Setup(canonical_signal(signal), side, volatility, symbol_of(symbol, aliases))


def symbol_of(symbol: str, aliases: Aliases) -> str:
    canonical = canonical_symbol(symbol)
    return aliases.get(canonical, canonical)


def outcome_of(trade: Trade, setup: Setup) -> Outcome | None:
    """None while the trade is open, and for one that was invalidated."""
    if not trade.is_finished or trade.closed_at is None or trade.pnl is None:
        return None
    closed_at = to_microseconds(trade.closed_at)
    opened_at = to_microseconds(trade.opened_at) if trade.opened_at else None
    return Outcome(
        max(closed_at, to_microseconds(trade.known_at)) if trade.known_at else closed_at,
        closed_at if opened_at is None else opened_at,
        trade.id,
        trade.account,
        opened_at,
        closed_at,
        setup.volatility,
        setup.symbol,
        trade.pnl,
        trade.currency,
        *stake_free_results(trade),
        trade.provenance,
    )
