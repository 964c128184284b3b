"""The stored candles, and one backtest over them."""

from typing import Annotated, Any

from anyio import to_thread

from tradelore.adapters.tools import arguments as an
from tradelore.adapters.tools.arguments import about
from tradelore.adapters.tools.desk import Desk
from tradelore.adapters.tools.heavy import heavy_work
from tradelore.adapters.tools.replies import score, when
from tradelore.adapters.tools.spans import Days, Span, Timeframe, stored_span
from tradelore.adapters.tools.tool import Json, reads
from tradelore.core.loop.settings import TradeSettings
from tradelore.core.operations.operation import Request

_UNCOUNTED = (
    "This backtest was not logged as a trial, and it reads bars that a search may hold out. Count every "
    "pattern that you try, and give the total to validate_strategy as num_strategies."
)


class Fetch(Request):
    symbol: an.Symbol
    timeframe: Timeframe = "1h"
    days: Days = 90


@reads()
async def evolution_fetch_market_data(desk: Desk, given: Fetch) -> Json:
    """What candles the book holds for a backtest. It contacts no exchange: the operator adds candles."""
    return _extent(
        await stored_span(desk, given.symbol, given.timeframe, given.days, lead=0), given.timeframe
    )


class RunBacktest(Request):
    pattern_dict: Annotated[
        dict[str, Any],
        about(
            "{name, entry_condition: {direction, conditions: [{field, op, value}]}, exit_condition: "
            "{stop_loss_atr, take_profit_atr, trailing_stop_atr, max_holding_bars}}. Fields include rsi, "
            "zscore, channel, hour_utc, trend_12h_pct and regime. op: gt, gte, lt, lte, eq, neq, between, in."
        ),
    ]
    symbol: an.Symbol = "BTCUSDT"
    timeframe: Timeframe = "1h"
    days: Days = 90


@reads()
async def evolution_run_backtest(desk: Desk, given: RunBacktest) -> Json:
    """Backtest one pattern on stored candles, entering at the next open, net of fees. A good result among
    several tries is usually luck."""
    with heavy_work():
        span = await stored_span(desk, given.symbol, given.timeframe, given.days)
        return await to_thread.run_sync(_tested, given, span)


def _tested(given: RunBacktest, span: Span) -> Json:
    from tradelore.adapters.tradememory.patterns import strategy_of
    from tradelore.core.research.backtest.engine import backtest
    from tradelore.core.research.backtest.market import Market
    from tradelore.core.research.backtest.result import STAKE
    from tradelore.core.research.backtest.summary import CAVEAT, short_history, summarise

    strategy, fee_rate = strategy_of(given.pattern_dict), float(TradeSettings().fee_rate)
    tested = backtest(strategy, Market.of(span.series), fee_rate=fee_rate, start=span.start)
    found, stake = summarise(tested), float(STAKE)
    mean_pnl = None if found.mean_return is None else round(found.mean_return * stake, 2)
    return {
        "pattern_id": strategy.id,
        "pattern_name": strategy.signal,
        "rules": strategy.describe(),
        **_extent(span, given.timeframe),
        "sharpe_ratio": score(found.sharpe),
        "win_rate": score(found.win_rate),
        "profit_factor": score(found.profit_factor),
        "total_pnl": round(found.net_return * stake, 2),
        "max_drawdown_pct": score(100 * found.max_drawdown),
        "trade_count": found.trades,
        "avg_trade_pnl": mean_pnl,
        "avg_holding_bars": score(found.mean_bars_held),
        "expectancy": mean_pnl,
        "consecutive_losses_max": found.longest_losing_streak,
        "exits": found.exits,
        "stake": stake,
        "fee_rate": fee_rate,
        "notes": [*short_history(tested), CAVEAT, _UNCOUNTED],
    }


def _extent(span: Span, timeframe: str) -> Json:
    candles = span.series.candles
    return {
        "symbol": span.series.symbol,
        "timeframe": timeframe,
        "bars_count": len(candles) - span.start,
        "start_date": when(candles[span.start].time),
        "end_date": when(candles[-1].time),
    }
