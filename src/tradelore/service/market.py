"""Merging candles into those stored. A bar that has not closed yet is left out."""

from collections.abc import Iterator
from datetime import timedelta

from tradelore.core.domain.errors import ForbiddenError
from tradelore.core.domain.symbols import canonical_symbol
from tradelore.core.domain.values import to_microseconds
from tradelore.core.market.candles import Candle, Series
from tradelore.core.market.regimes import LEAD_BARS, regimes
from tradelore.core.market.shadow import MAX_BARS
from tradelore.core.operations.market import RECORD_CANDLES, RecordCandles
from tradelore.core.operations.operation import Done
from tradelore.service.shadows import follow
from tradelore.service.work import Work
from tradelore.store import candles, configuration
from tradelore.store.contract import Row


def record_candles(work: Work, request: RecordCandles) -> Done:
    is_agent = work.caller.role == "agent"
    if is_agent and configuration.active_policy(work.session).limits.confirm_reports:
        raise ForbiddenError("this book takes no agent's word, so its candles must come from a feed")
    series = Series(
        request.symbol,
        timedelta(seconds=request.seconds),
        sorted(map(Candle._make, request.candles), key=lambda bar: bar.time),
    )
    rows = list(merged_rows(work, series, replace=not is_agent)[0])
    candles.put(work.session, rows)
    if rows:
        follow(work, series.symbol, series.timeframe, work.now - MAX_BARS * request.seconds * 1_000_000)
    return Done(changed=bool(rows))


def merged_rows(work: Work, series: Series, *, replace: bool) -> tuple[Iterator[Row], int]:
    """The rows that differ from those stored, and how many candles are new."""
    closed = [candle for candle in series.candles if candle.time + series.timeframe <= work.time]
    if not closed:
        return iter(()), 0
    symbol_key, seconds = canonical_symbol(series.symbol), int(series.timeframe.total_seconds())
    since = to_microseconds(closed[0].time + series.timeframe)
    stored = {
        each[0].time: each for each in candles.series(work.session, symbol_key, seconds, since, LEAD_BARS)
    }
    known, given = (
        {time: candle for time, (candle, _) in stored.items()},
        {candle.time: candle for candle in closed},
    )
    ordered = sorted((known | given if replace else given | known).values(), key=lambda candle: candle.time)
    rows = (
        (symbol_key, to_microseconds(candle.time + series.timeframe), seconds, *candle[1:], *regime)
        for candle, regime in zip(ordered, regimes(ordered), strict=True)
        if candle.time >= closed[0].time and stored.get(candle.time) != (candle, regime)
    )
    return rows, len(ordered) - len(stored)


HANDLERS = {RECORD_CANDLES: record_candles}
