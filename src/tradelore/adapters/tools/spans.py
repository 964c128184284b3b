"""The stored candles that a research tool works on. They come by pages, so a server's book serves too."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from pydantic import Field

from tradelore.adapters.importers.options import parse_option
from tradelore.adapters.importers.timeframes import parse_timeframe
from tradelore.adapters.tools.arguments import about
from tradelore.adapters.tools.desk import Desk
from tradelore.core.domain import validation as checked
from tradelore.core.domain.errors import InputError, NotFoundError
from tradelore.core.market.candles import Candle, Series
from tradelore.core.market.regimes import LEAD_BARS
from tradelore.core.operations.market import QUERY_CANDLES, QUERY_SERIES
from tradelore.core.operations.operation import MAX_PAGE
from tradelore.core.research.backtest.choice import HOW_TO_ADD, chosen_series

MAX_BARS = 50_000

Timeframe = Annotated[checked.Label, about("Such as 5m, 1h or 1d.")]
Days = Annotated[int, Field(ge=1, le=18_000), about("Back from now.")]


@dataclass(frozen=True, slots=True)
class Span:
    series: Series
    start: int
    """The bars before this one only settle the indicators."""


async def stored_span(desk: Desk, symbol: str, timeframe: str, days: int, *, lead: int = LEAD_BARS) -> Span:
    length, since = parse_option("timeframe", parse_timeframe, timeframe), desk.now - timedelta(days=days)
    stored = (await desk.call(QUERY_SERIES, symbol=symbol, gaps=False)).series
    key, seconds = chosen_series(symbol, length, [(each.symbol, each.seconds) for each in stored])
    newest_first: list[Candle] = []
    inside, until = 0, None
    while len(newest_first) - inside <= lead:
        page = await desk.call(QUERY_CANDLES, symbol=key, seconds=seconds, until=until, limit=MAX_PAGE)
        newest_first += [
            Candle(bar.time, bar.open, bar.high, bar.low, bar.close, bar.volume) for bar in page.candles[::-1]
        ]
        inside += sum(bar.time >= since for bar in page.candles)
        if inside > MAX_BARS:
            raise InputError(
                f"days: {days:,} days hold over {MAX_BARS:,} bars; ask for fewer, or for a longer timeframe"
            )
        if not inside or not (until := page.earlier):
            break
    if not inside:
        last = next(each.last for each in stored if (each.symbol, each.seconds) == (key, seconds))
        raise NotFoundError(
            f"days: the stored candles of {key} end on {last:%Y-%m-%d}, {(desk.now - last).days:,} days ago; "
            f"ask for more days, or {HOW_TO_ADD}"
        )
    candles = newest_first[: inside + lead][::-1]
    return Span(Series(key, timedelta(seconds=seconds), candles), len(candles) - inside)
