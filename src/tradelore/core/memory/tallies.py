"""A period's closed trades, added up in one pass. Currencies stay apart, as do real and simulated money."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from heapq import heappush, heappushpop
from typing import Any, NamedTuple

from tradelore.core.domain.values import MONEY, SIMULATED, Provenance, Side, from_microseconds
from tradelore.core.gate.outcomes import Aliases
from tradelore.core.gate.risk import Track
from tradelore.core.gate.rules.limit import by_currency
from tradelore.core.memory.periods import Period, day_starts
from tradelore.core.operations.reviews import Breakdown, Example, Result, Share, Tally

MAX_PURSES = 5
"""Only so many of the busiest are broken down."""

_ENDS = 5
_EXAMPLES = 3


class Purse(NamedTuple):
    """Money that may be added up."""

    simulated: bool
    currency: str


class Closing(NamedTuple):
    """The columns of a closed trade that a review adds up."""

    learned_at: int
    pnl: Decimal
    fees: Decimal | None
    currency: str
    provenance: Provenance
    unconfirmed: bool
    id: str
    account: str
    symbol: str
    symbol_key: str
    side: Side
    signal: str
    signal_key: str
    closed_at: int
    result_r: float | None

    @property
    def purse(self) -> Purse:
        return Purse(self.provenance in SIMULATED, self.currency)

    def example(self) -> Example:
        names = {name: getattr(self, name) for name in ("id", "account", "symbol", "side", "signal")}
        closed_at = from_microseconds(self.closed_at)
        return Example(
            **names, **self.purse._asdict(), closed_at=closed_at, pnl=self.pnl, pnl_r=self.result_r
        )


@dataclass(slots=True)
class _Sum:
    name: str = ""
    trades: int = 0
    wins: int = 0
    losses: int = 0
    net: Decimal = Decimal(0)

    def add(self, pnl: Decimal, name: str = "") -> None:
        self.name = name
        self.trades += 1
        self.wins += pnl > 0
        self.losses += pnl < 0
        self.net = MONEY.add(self.net, pnl)

    def figures(self, purse: Purse) -> dict[str, Any]:
        counts = {"closed_trades": self.trades, "wins": self.wins, "losses": self.losses}
        return purse._asdict() | counts | {"net_pnl": self.net}


class _Run:
    """One purse's trades, in the order in which they closed."""

    def __init__(self) -> None:
        self.total = _Sum()
        self.fees: Decimal | None = Decimal(0)
        self.track = Track()
        self.drawdown = Decimal(0)
        self.streak = 0
        self.signals: dict[str, _Sum] = defaultdict(_Sum)
        self.symbols: dict[str, _Sum] = defaultdict(_Sum)
        self.days: dict[str, _Sum] = defaultdict(_Sum)
        self.best: list[tuple[Decimal, int, Closing]] = []
        self.worst: list[tuple[Decimal, int, Closing]] = []

    def add(self, trade: Closing, symbol: str, day: str) -> None:
        pnl = trade.pnl
        self.total.add(pnl)
        self.fees = None if self.fees is None or trade.fees is None else MONEY.add(self.fees, trade.fees)
        self.track.close(trade.learned_at, trade.currency, pnl)
        self.drawdown = max(self.drawdown, self.track.curves[trade.currency].below_peak)
        self.streak = max(self.streak, self.track.streak)
        self.signals[trade.signal_key].add(pnl, trade.signal)
        self.symbols[symbol].add(pnl, trade.symbol)
        self.days[day].add(pnl, day)
        if pnl:
            kept = self.best if pnl > 0 else self.worst
            (heappush if len(kept) < _EXAMPLES else heappushpop)(
                kept, (pnl.copy_abs(), self.total.trades, trade)
            )


class Takings:
    """What a period's trades add up to. They must come in the order in which they closed."""

    def __init__(self, period: Period, trades: Iterable[Closing], aliases: Aliases) -> None:
        self.accounts: Counter[str] = Counter()
        self.unconfirmed = 0
        days = day_starts(period)
        starts = list(days)
        runs: dict[Purse, _Run] = defaultdict(_Run)
        for trade in trades:
            day = days[starts[bisect_right(starts, trade.learned_at) - 1]]
            runs[trade.purse].add(trade, aliases.get(trade.symbol_key, trade.symbol_key), day)
            self.accounts[trade.account] += 1
            self.unconfirmed += trade.unconfirmed
        order = _busiest_first({purse: run.total for purse, run in runs.items()})
        self._runs = {purse: runs[purse] for purse in order}
        self._shown = list(self._runs.values())[:MAX_PURSES]

    def results(self) -> tuple[Result, ...]:
        return tuple(
            Result(
                **run.total.figures(purse),
                fees=run.fees,
                max_drawdown=run.drawdown,
                longest_losing_streak=run.streak,
            )
            for purse, run in self._runs.items()
        )

    def net_pnl(self) -> dict[str, Decimal]:
        return by_currency((purse.currency, run.total.net) for purse, run in self._runs.items())

    def by_signal(self) -> Breakdown:
        return self._breakdown([run.signals for run in self._runs.values()], ranked=True)

    def by_symbol(self) -> Breakdown:
        return self._breakdown([run.symbols for run in self._runs.values()], ranked=True)

    def by_day(self) -> Breakdown:
        return self._breakdown([run.days for run in self._runs.values()], ranked=False)

    def best(self) -> tuple[Example, ...]:
        return tuple(each.example() for run in self._shown for *_, each in sorted(run.best, reverse=True))

    def worst(self) -> tuple[Example, ...]:
        return tuple(each.example() for run in self._shown for *_, each in sorted(run.worst, reverse=True))

    def _breakdown(self, groups: list[dict[str, _Sum]], *, ranked: bool) -> Breakdown:
        rows: list[Share] = []
        for purse, group in zip(self._runs, groups[:MAX_PURSES], strict=False):
            sums = list(group.values())
            if ranked:
                sums.sort(key=lambda each: each.net, reverse=True)
                del sums[_ENDS:-_ENDS]
            rows += (Share(name=each.name, **each.figures(purse)) for each in sums)
        return Breakdown(rows=tuple(rows), left_out=sum(map(len, groups)) - len(rows))


def tallies_of(trades: Iterable[Closing]) -> tuple[Tally, ...]:
    sums: dict[Purse, _Sum] = defaultdict(_Sum)
    for trade in trades:
        sums[trade.purse].add(trade.pnl)
    return tuple(Tally(**sums[purse].figures(purse)) for purse in _busiest_first(sums))


def _busiest_first(sums: Mapping[Purse, _Sum]) -> list[Purse]:
    return sorted(sums, key=lambda purse: (purse.simulated, -sums[purse].trades, purse.currency))
