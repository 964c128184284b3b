"""Stored candles, each with the regime at its close. They are market data and stay out of the log."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from tradelore.core.domain.values import from_microseconds
from tradelore.core.market.candles import Candle
from tradelore.core.market.regimes import Regime, longest_wait
from tradelore.store.contract import Row, Session, marks, upsert

_KEY = ("symbol_key", "closed_at", "seconds")
_PUT = upsert("candles", (*_KEY, "open", "high", "low", "close", "volume", "volatility", "trend"), _KEY)
_SERIES = (
    "SELECT closed_at, open, high, low, close, volume, volatility, trend FROM candles "
    "WHERE symbol_key = ? AND seconds = ? AND closed_at"
)
_PAGE = 64


class Reading(NamedTuple):
    """The regime by the newest candle that had closed."""

    regime: Regime
    closed_at: int
    is_stale: bool


def series(
    session: Session, symbol_key: str, seconds: int, since: int, lead: int
) -> list[tuple[Candle, Regime]]:
    """The candles that closed from `since` on, and `lead` more before them."""
    rows = session.all(f"{_SERIES} < ? ORDER BY closed_at DESC LIMIT ?", (symbol_key, seconds, since, lead))[
        ::-1
    ]
    rows += session.all(f"{_SERIES} >= ? ORDER BY closed_at", (symbol_key, seconds, since))
    return [(_candle(row, seconds), Regime(*row[6:])) for row in rows]


def closing_after(
    session: Session, symbol_key: str, seconds: int, moment: int
) -> Iterator[tuple[Candle, Regime]]:
    while rows := session.all(
        f"{_SERIES} > ? ORDER BY closed_at LIMIT {_PAGE}", (symbol_key, seconds, moment)
    ):
        yield from ((_candle(row, seconds), Regime(*row[6:])) for row in rows)
        moment = rows[-1][0]


def put(session: Session, rows: Sequence[Row]) -> None:
    session.run_many(_PUT, rows)


def add(session: Session, rows: Sequence[Row]) -> None:
    """A stored candle stays as it is."""
    session.run_many(f"INSERT INTO candles VALUES ({marks(10)}) ON CONFLICT DO NOTHING", rows)


def before(session: Session, symbol_key: str, seconds: int, moment: int, limit: int) -> list[Candle]:
    """The last ones that closed before then, oldest first."""
    sql = f"{_SERIES} < ? ORDER BY closed_at DESC LIMIT ?"
    return [_candle(row, seconds) for row in session.all(sql, (symbol_key, seconds, moment, limit))[::-1]]


def reading(session: Session, symbol_keys: Sequence[str], moment: int) -> Reading | None:
    """Where several timeframes close together, the shortest speaks."""
    sql = (
        "SELECT closed_at, seconds, volatility, trend FROM candles WHERE symbol_key = ? AND closed_at <= ? "
        "ORDER BY closed_at DESC, seconds LIMIT 1"
    )
    rows = [row for key in symbol_keys for row in session.all(sql, (key, moment))]
    if not rows:
        return None
    closed_at, seconds, volatility, trend = max(rows, key=lambda row: (row[0], -row[1]))
    is_stale = timedelta(microseconds=moment - closed_at) > longest_wait(timedelta(seconds=seconds))
    return Reading(Regime(volatility, trend), closed_at, is_stale)


def exist(session: Session) -> bool:
    return session.one("SELECT 1 FROM candles LIMIT 1") is not None


def count(session: Session) -> int:
    return int(session.all("SELECT count(*) FROM candles")[0][0])


def _candle(row: Row, seconds: int) -> Candle:
    return Candle(from_microseconds(row[0] - seconds * 1_000_000), *row[1:6])
