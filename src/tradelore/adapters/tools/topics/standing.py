"""How the agent and its strategies stand."""

from decimal import Decimal

from tradelore.adapters.tools import arguments as an
from tradelore.adapters.tools.desk import Desk
from tradelore.adapters.tools.replies import compact, known, number, score, share
from tradelore.adapters.tools.tool import Json, reads
from tradelore.core.domain.wording import count
from tradelore.core.operations.agent import QUERY_STATE
from tradelore.core.operations.beliefs import (
    QUERY_BEHAVIOUR,
    QUERY_PERFORMANCE,
    Earnings,
    Performance,
    SignalRecord,
)
from tradelore.core.operations.operation import Request

_MONEY_KEYS = (
    "total_pnl",
    "avg_pnl",
    "avg_winner",
    "avg_loser",
    "best_trade",
    "worst_trade",
    "profit_factor",
)
_NO_TRADES = "There is no memory yet: no closed trade matches."
_SEVERAL_CURRENCIES = "Money is not added across currencies, so see by_currency."


class Selection(Request):
    strategy_name: an.Strategy | None = None
    symbol: an.Symbol | None = None


@reads()
async def get_agent_state(desk: Desk, given: an.Nothing) -> Json:
    """Should you trade normally, reduce size or stop? With your streaks, equity and drawdown (0 to 1), all
    from real results."""
    state = await desk.call(QUERY_STATE)
    only = state.equity[0] if len(state.equity) == 1 else None
    notes = [_SEVERAL_CURRENCIES] * (len(state.equity) > 1)
    if all(each.equity is None for each in state.equity):
        notes.append(
            f"Equity is unknown. Ask the operator to run `tradelore account deposit {state.account} AMOUNT`."
        )
    return {
        "status": "ok",
        "recommended_action": state.advice,
        "confidence_level": score(state.confidence),
        "risk_appetite": score(state.risk_appetite),
        "drawdown_pct": share(state.drawdown_percent),
        "consecutive_wins": state.winning_streak,
        "consecutive_losses": state.losing_streak,
        "current_equity": number(only.equity) if only else None,
        "peak_equity": number(only.peak) if only else None,
        **known(
            currency=only.currency if only else None,
            by_currency=None if only else compact(state.equity),
            reasons=list(state.reasons),
            notes=notes,
        ),
    }


@reads()
async def get_strategy_performance(desk: Desk, given: Selection) -> Json:
    """Each strategy's record over all its closed trades. win_rate is from 0 to 100."""
    found = await desk.call(
        QUERY_PERFORMANCE, signal=given.strategy_name, symbol=given.symbol, limit=an.MAX_LISTED
    )
    totals = {"symbol": given.symbol or "all", "total_closed_trades": found.closed_trades}
    if not found.records:
        empty = {"strategy": given.strategy_name or "all", "trade_count": 0, "message": _NO_TRADES}
        return totals | {"strategies": {}} | empty
    notes = _left_out(found) + [_SEVERAL_CURRENCIES] * any(len(each.earnings) > 1 for each in found.records)
    return (
        totals | {"strategies": {each.signal: _record(each) for each in found.records}} | known(notes=notes)
    )


@reads()
async def get_behavioral_analysis(desk: Desk, given: Selection) -> Json:
    """Your habits: holding times in seconds, sizing, revenge trading, overtrading, calibration and decay. A
    disposition_ratio below 1 means that you hold losers longer than winners."""
    matching = {"signal": given.strategy_name, "symbol": given.symbol}
    found = await desk.call(QUERY_PERFORMANCE, **matching, by_symbol=True, limit=an.MAX_LISTED)
    if not found.records:
        return {"status": "no_data", "message": _NO_TRADES}
    habits = await desk.call(QUERY_BEHAVIOUR, **matching)
    return {
        "status": "ok",
        "summary": habits.summary,
        "findings": compact(habits.findings, "trades", "figures", "p_value", "signal"),
        "count": len(found.records),
        "behaviors": [_behaviour(each) for each in found.records],
        **known(notes=_left_out(found)),
    }


def _record(record: SignalRecord) -> Json:
    counts = {"trade_count": record.trades, "win_rate": round(100 * record.win_rate, 1)}
    origins = {"provenance": record.provenance}
    if len(record.earnings) == 1:
        return counts | _earnings(record.earnings[0]) | known(currency=record.earnings[0].currency) | origins
    apart = {each.currency: {"trade_count": each.trades, **_earnings(each)} for each in record.earnings}
    return counts | dict.fromkeys(_MONEY_KEYS) | {"by_currency": apart} | origins


def _earnings(earnings: Earnings) -> Json:
    means: tuple[Decimal | None, ...] = (earnings.mean_pnl, earnings.mean_win, earnings.mean_loss)
    extremes = ({"id": each.id, "pnl": number(each.pnl)} for each in (earnings.best, earnings.worst))
    figures = (number(earnings.net_pnl), *map(score, means), *extremes, score(earnings.profit_factor))
    return dict(zip(_MONEY_KEYS, figures, strict=True))


def _behaviour(record: SignalRecord) -> Json:
    """Its ratio is winners over losers, where ours is the other way up. Lots over a fraction mean nothing."""
    return {
        "strategy": record.signal,
        "symbol": record.symbol,
        "avg_hold_winners": score(record.mean_hold_winners_seconds),
        "avg_hold_losers": score(record.mean_hold_losers_seconds),
        "disposition_ratio": score(1 / record.disposition_ratio) if record.disposition_ratio else None,
        "lot_sizing_variance": score(record.quantity_variance),
        "kelly_fraction_suggested": score(record.suggested_kelly),
        "lot_vs_kelly_ratio": None,
        "sample_size": record.trades,
    }


def _left_out(found: Performance) -> list[str]:
    more = found.total - len(found.records)
    return [f"This leaves out the least traded {count(more, 'record')}; name a strategy or symbol."] * bool(
        more
    )
