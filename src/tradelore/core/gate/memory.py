"""What the gate remembers: closed trades folded, in the order they became known, into small cells.

Each trade lands in three cells of its signal and side: all of it, its volatility bucket, and its
exact setup. Adding a trade takes constant time, so a verdict never reads a history. The book stores
these cells and a replay holds them in memory; both fill them through `SignalMemory.add`.
"""

from bisect import insort
from dataclasses import dataclass, field
from decimal import Decimal
from math import sqrt
from typing import Literal, NamedTuple

from tradelore.core.domain.values import MONEY, SIMULATED, Provenance, Side, Volatility
from tradelore.core.gate.memory_settings import MemorySettings

Unit = Literal["r", "return", "scaled"]
UNITS: tuple[Unit, ...] = ("r", "return", "scaled")
"""In order of preference. A signal uses the first that all of its trades have; all have the last."""

SignalKey = tuple[str, Side]
CellKey = tuple[str, str]
"""Volatility bucket and symbol, each empty where the cell pools them."""

WHOLE_SIGNAL: CellKey = ("", "")

Order = tuple[int, int, str, str]
Sums = tuple[float, float, float, float, float]

_NO_SUMS: Sums = (0.0, 0.0, 0.0, 0.0, 0.0)


class Setup(NamedTuple):
    """What makes two entries the same situation. Signal and symbol are in canonical form."""

    signal: str
    side: Side
    volatility: Volatility
    symbol: str


class Outcome(NamedTuple):
    """A finished trade as memory needs it. Times are microseconds since the epoch."""

    known_at: int
    entered_at: int
    """The opening time, or the closing time where that is unknown."""
    id: str
    account: str
    opened_at: int | None
    closed_at: int
    volatility: Volatility
    symbol: str
    pnl: Decimal
    currency: str
    pnl_r: float | None
    net_return: float | None
    provenance: Provenance

    @property
    def order(self) -> Order:
        return self[:4]


class Mark(NamedTuple):
    """Points at a trade. Marks sort worst first."""

    pnl: float
    known_at: int
    account: str
    id: str


class Totals(NamedTuple):
    trades: int
    losses: int
    net: dict[str, Decimal]


@dataclass(slots=True)
class Cell:
    sums: dict[Unit, Sums] = field(default_factory=dict)
    """For each unit, the decayed n, s, q, c and v of the expectancy rule."""
    first_close: int = -1
    """When the first trade of the current cluster closed."""
    trades: int = 0
    losses: int = 0
    net: dict[str, Decimal] = field(default_factory=dict)
    simulated: int = 0
    capped: int = 0
    below_peak: float = 0.0
    at_peak: Totals = field(default_factory=lambda: Totals(0, 0, {}))
    """The totals when results last stood at a high, so that a verdict can describe the slump since."""
    worst: list[Mark] = field(default_factory=list)
    last_losses: list[Mark] = field(default_factory=list)

    def fold(self, outcome: Outcome, results: dict[Unit, float], keep: float) -> None:
        alone = outcome.opened_at is None
        starts_cluster = not alone and outcome.entered_at >= self.first_close
        if starts_cluster:
            self.first_close = outcome.closed_at
        sums = self.sums
        for unit, result in results.items():
            n, s, q, c, v = sums.get(unit, _NO_SUMS)
            if starts_cluster:
                c, v = 0.0, v + c * c
            square = result * result
            if alone:
                sums[unit] = (
                    keep * n + 1,
                    keep * s + result,
                    keep * q + square,
                    keep * c,
                    keep * keep * v + square,
                )
            else:
                sums[unit] = (
                    keep * n + 1,
                    keep * s + result,
                    keep * q + square,
                    keep * c + result,
                    keep * keep * v,
                )

    def count(self, outcome: Outcome, mark: Mark, result: float, recalled: int) -> None:
        self.trades += 1
        self.net[outcome.currency] = MONEY.add(self.net.get(outcome.currency, 0), outcome.pnl)
        if outcome.provenance in SIMULATED:
            self.simulated += 1
        if mark.pnl < 0:
            self.losses += 1
            self.last_losses.append(mark)
            del self.last_losses[:-recalled]
        if len(self.worst) < recalled or mark < self.worst[-1]:
            insort(self.worst, mark)
            del self.worst[recalled:]
        self.below_peak += result
        if self.below_peak >= 0:
            self.below_peak = 0.0
            self.at_peak = Totals(self.trades, self.losses, dict(self.net))


@dataclass(slots=True)
class SignalMemory:
    """The cells of one signal and side. `cells` need hold only those that will be read or added to."""

    cells: dict[CellKey, Cell] = field(default_factory=dict)
    units: tuple[Unit, ...] = UNITS
    """The units that every trade so far has. All are folded, so losing one never forces a refold."""
    scales: dict[str, list[float]] = field(default_factory=dict)
    """For each unit that a result came in: how many did, and their decayed count and sum of squares."""
    size: int = 0
    last: Order | None = None
    not_yet_known: int = 0
    """How many more trades the book has, dated after the time that was asked about."""

    def add(self, outcome: Outcome, settings: MemorySettings) -> bool:
        """Fold in the next outcome. Returns whether its result was capped."""
        cells = self.cells
        levels = [
            cells.get(key) or cells.setdefault(key, Cell())
            for key in cell_keys(outcome.volatility, outcome.symbol)
        ]
        pnl = float(outcome.pnl)
        results = self._results(outcome, pnl, settings)
        self.units = tuple(results)
        capped = self.units[0] in _cap(results, levels[0], settings)
        mark = Mark(pnl, outcome.known_at, outcome.account, outcome.id)
        for cell in levels:
            cell.fold(outcome, results, settings.keep)
            cell.count(outcome, mark, results[self.units[0]], settings.recalled)
            cell.capped += capped
        self.size += 1
        self.last = outcome.order
        return capped

    def levels(self, volatility: str, symbol: str) -> list[Cell]:
        """The three cells of a setup, widest first."""
        return [self.cells.get(key) or Cell() for key in cell_keys(volatility, symbol)]

    def _results(self, outcome: Outcome, pnl: float, settings: MemorySettings) -> dict[Unit, float]:
        results: dict[Unit, float] = {}
        own_unit, own = f"cash {outcome.currency}", pnl
        if outcome.pnl_r is not None:
            own_unit, own = "r", outcome.pnl_r
            if "r" in self.units:
                results["r"] = own
        if outcome.net_return is not None:
            if outcome.pnl_r is None:
                own_unit, own = "return", outcome.net_return
            if "return" in self.units:
                results["return"] = outcome.net_return
        seen, n, q = self.scales.get(own_unit) or (0.0, 0.0, 0.0)
        n_after, q_after = settings.keep * n + 1, settings.keep * q + own * own
        self.scales[own_unit] = [seen + 1, n_after, q_after]
        # Among few earlier results the scale includes this one. Otherwise a first result near zero
        # would blow the second up a thousandfold, before the cap is there to stop it.
        scale = sqrt(q / n) if seen >= settings.cap_after and q > 0 else sqrt(q_after / n_after)
        results["scaled"] = max(-1e9, min(1e9, own / scale)) if scale > 0 else 0.0
        return results


def cell_keys(volatility: str, symbol: str) -> tuple[CellKey, CellKey, CellKey]:
    return WHOLE_SIGNAL, (volatility, ""), (volatility, symbol)


def _cap(results: dict[Unit, float], whole: Cell, settings: MemorySettings) -> list[Unit]:
    """Limit each result in place, so that one false row cannot throttle a signal for long."""
    capped: list[Unit] = []
    for unit, result in results.items():
        sums = whole.sums.get(unit)
        if sums and sums[0] >= settings.cap_after and sums[2] > 0:
            limit = settings.cap_multiple * sqrt(sums[2] / sums[0])
            if abs(result) > limit:
                results[unit] = limit if result > 0 else -limit
                capped.append(unit)
    return capped
