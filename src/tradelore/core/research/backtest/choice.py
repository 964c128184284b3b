"""Which stored series a symbol and a timeframe mean."""

from collections.abc import Sequence
from datetime import timedelta

from tradelore.core.domain.errors import InputError, NotFoundError
from tradelore.core.domain.symbols import canonical_symbol
from tradelore.core.domain.wording import timeframe_name

HOW_TO_ADD = "add candles with `tradelore import --candles PATH`, from files named like BTCUSDT-4h.csv"


def chosen_series(
    symbol: str, timeframe: timedelta | None, stored: Sequence[tuple[str, int]]
) -> tuple[str, int]:
    """`stored` has the key and the seconds of each series of the symbol and its aliases."""
    asked = canonical_symbol(symbol)
    if not stored:
        raise NotFoundError(f"no candles of {asked} are stored; {HOW_TO_ADD}")
    lengths = sorted({seconds for _, seconds in stored})
    names = ", ".join(map(timeframe_name, lengths))
    if timeframe is None and len(lengths) > 1:
        raise InputError(f"timeframe: {asked} is stored in {names}; choose one")
    wanted = int(timeframe.total_seconds()) if timeframe else lengths[0]
    if wanted not in lengths:
        raise NotFoundError(
            f"{asked} is stored in {names}, not {timeframe_name(wanted)}; use that, or {HOW_TO_ADD}"
        )
    return min((each for each in stored if each[1] == wanted), key=lambda each: each[0] != asked)
