"""Importing candles. A bar that has not closed yet is left out."""

from collections.abc import Iterable
from itertools import islice

from tradelore.core.domain.symbols import canonical_symbol
from tradelore.core.domain.values import to_microseconds
from tradelore.core.market.candles import Series
from tradelore.core.market.regimes import regimes
from tradelore.service.service import Service
from tradelore.store import candles
from tradelore.store.contract import Row

_CANDLES_A_WRITE = 2000


def store_candles(service: Service, series: Series) -> int:
    """Merge a series into the stored one. Returns how many candles were new."""
    symbol_key, seconds = canonical_symbol(series.symbol), int(series.timeframe.total_seconds())
    with service.reading() as work:
        stored = {
            candle.time: (candle, regime)
            for candle, regime in candles.series(work.session, symbol_key, seconds)
        }
        last_open = work.time - series.timeframe
    merged = {time: candle for time, (candle, _) in stored.items()}
    merged.update((candle.time, candle) for candle in series.candles if candle.time <= last_open)
    ordered = sorted(merged.values(), key=lambda candle: candle.time)
    rows: Iterable[Row] = (
        (symbol_key, to_microseconds(candle.time + series.timeframe), seconds, *candle[1:], *regime)
        for candle, regime in zip(ordered, regimes(ordered), strict=True)
        if stored.get(candle.time) != (candle, regime)
    )
    while batch := list(islice(rows, _CANDLES_A_WRITE)):
        with service.writing() as work:
            candles.put(work.session, batch)
    return len(merged) - len(stored)
