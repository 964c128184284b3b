"""Closed bars, from which trades and intents get their regime."""

from collections.abc import Mapping
from datetime import datetime, timedelta, tzinfo

from tradelore.adapters.brokers.mt5_terminal import Terminal, server_time
from tradelore.adapters.importers.timeframes import parse_timeframe
from tradelore.core.domain.history import History
from tradelore.core.domain.values import parse_time, shown
from tradelore.core.market.candles import Candle, Series
from tradelore.core.market.regimes import LEAD_BARS, WARM_UP_BARS

_MOST_BARS = 50_000
_FIELDS = ("open", "high", "low", "close", "tick_volume")
_CHARTS = {
    parse_timeframe(name): name
    for name in (
        *(f"M{minutes}" for minutes in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)),
        *(f"H{hours}" for hours in (1, 2, 3, 4, 6, 8, 12)),
        "D1",
    )
}


def parse_chart(value: object) -> timedelta:
    if (timeframe := parse_timeframe(value)) not in _CHARTS:
        raise ValueError(f"{shown(value)} is not one of the terminal's, from 1m to 1d; give one like 1h")
    return timeframe


def closed_bars(
    terminal: Terminal, symbol: str, timeframe: timedelta, count: int, *, zone: tzinfo, now: datetime
) -> list[Candle] | None:
    """At most the newest `count`, oldest first. None if the terminal has no chart of the symbol."""
    bars = terminal.bars(symbol, _CHARTS[timeframe], min(count, _MOST_BARS, terminal.most_bars - 1))
    if bars is None:
        return None
    by_time = {server_time(int(bar["time"]), zone): bar for bar in bars}
    return [
        Candle._make((time, *(float(bar[name]) for name in _FIELDS)))
        for time, bar in sorted(by_time.items())
        if time + timeframe <= now
    ]


def add_bars(
    history: History,
    terminal: Terminal,
    wanted: Mapping[str, datetime],
    cursors: Mapping[str, str],
    *,
    timeframe: timedelta,
    zone: tzinfo,
    now: datetime,
) -> None:
    """`wanted` has the time from which each symbol needs a regime. Those of earlier rounds are kept up."""
    prefix = f"mt5-bars:{terminal.login}:{zone}:{_CHARTS[timeframe]}:"
    known = {name.removeprefix(prefix): at for name, at in cursors.items() if name.startswith(prefix)}
    for symbol in sorted({*wanted, *known}):
        last = parse_time(known[symbol]) if known.get(symbol) else None
        count = (
            (now - last) // timeframe if last else (now - wanted.get(symbol, now)) // timeframe + LEAD_BARS
        )
        if last and count < 2:
            continue
        bars = closed_bars(terminal, symbol, timeframe, count + 1, zone=zone, now=now)
        history.cursors[prefix + symbol] = known.get(symbol, "")
        if bars is None:
            history.remarks.warnings.append(
                f"The terminal gave no bars of {symbol}, so its regime is not kept up; if it is still "
                "traded, show it in Market Watch."
            )
            continue
        candles = [bar for bar in bars if last is None or bar.time > last]
        if candles:
            history.candles.append(Series(symbol, timeframe, candles))
        if candles and (last or len(candles) >= WARM_UP_BARS):  # Fewer may be the start of a download.
            history.cursors[prefix + symbol] = candles[-1].time.isoformat()
