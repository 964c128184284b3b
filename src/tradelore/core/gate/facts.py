"""The small value that a decision rests on, derived from memory in one way for the book and for replays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tradelore.core.domain.values import DAY, Side
from tradelore.core.gate.limits import Gauge
from tradelore.core.gate.memory import Cell, Mark, Setup, SignalKey, SignalMemory, Unit
from tradelore.core.gate.plans import Binding
from tradelore.core.gate.policy import Policy
from tradelore.core.gate.risk import Halt

_SIDES: tuple[Side, ...] = ("long", "short")


class Level(NamedTuple):
    """Decayed sums over one cell's results."""

    n: float = 0.0
    """Count."""
    s: float = 0.0
    """Sum."""
    q: float = 0.0
    """Sum of squares."""
    c: float = 0.0
    """Sum over the current cluster of trades that were open together."""
    v: float = 0.0
    """Sum of squares of the earlier clusters' sums."""


class Refusals(NamedTuple):
    """Refusals of one signal and side since its last probe."""

    counted: int = 0
    counted_at: int | None = None
    probed: str | None = None
    """The volatility bucket and symbol that had the last probe."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    setup: Setup
    unit: Unit
    levels: tuple[Level, ...]
    """Signal and side; those in this volatility bucket; those on this symbol."""
    refusals: Refusals
    loss_times: tuple[int, ...] = ()
    """When each loss that the loss-count rule recalls became known, newest first."""
    unconfirmed: bool = False
    """Whether the above comes from the memory of unconfirmed reports."""
    halt: Halt | None = None
    gauges: tuple[Gauge, ...] = ()
    plans: tuple[Binding, ...] = ()


@dataclass(frozen=True, slots=True)
class Recollection:
    """The facts, and the cells behind them from which a verdict is explained."""

    facts: Facts
    levels: list[Cell]
    counted: list[Cell]
    """The cells that the loss-count rule looked at."""
    losses: list[Mark]
    widened: bool
    not_yet_known: int


class Memory(Protocol):
    unconfirmed: bool

    def signal(self, setup: Setup, now: int) -> SignalMemory:
        """What was known at `now`, with at least this setup's three cells."""

    def signals_on(self, volatility: str, symbol: str) -> Iterable[SignalKey]:
        """Every signal and side that has traded there."""

    def refusals(self, key: SignalKey) -> Refusals: ...


def recollect(
    memory: Memory,
    setup: Setup,
    policy: Policy,
    now: int,
    halt: Halt | None = None,
    gauges: tuple[Gauge, ...] = (),
    plans: tuple[Binding, ...] = (),
) -> Recollection:
    signal = memory.signal(setup, now)
    unit = signal.units[0]
    levels = signal.levels(setup.volatility, setup.symbol)
    counted: list[Cell] = []
    losses: list[Mark] = []
    widened = False
    if policy.loss_count.enabled:
        counted, widened = _counted_cells(memory, setup, policy, now)
        losses = _recent_losses(counted, policy, now)
    facts = Facts(
        setup=setup,
        unit=unit,
        levels=tuple(Level(*cell.sums.get(unit, ())) for cell in levels),
        refusals=memory.refusals((setup.signal, setup.side)),
        loss_times=tuple(mark.known_at for mark in losses),
        unconfirmed=memory.unconfirmed,
        halt=halt,
        gauges=gauges,
        plans=plans,
    )
    return Recollection(facts, levels, counted, losses, widened, signal.not_yet_known)


def window_microseconds(days: float) -> int:
    return int(days * DAY)


def _counted_cells(memory: Memory, setup: Setup, policy: Policy, now: int) -> tuple[list[Cell], bool]:
    sides = (setup.side,) if policy.loss_count.match_side else _SIDES

    def cells(keys: Iterable[SignalKey]) -> list[Cell]:
        setups = [setup._replace(signal=signal, side=side) for signal, side in keys if side in sides]
        found = [memory.signal(each, now).levels(each.volatility, each.symbol)[-1] for each in setups]
        return [cell for cell in found if cell.trades]

    own = cells((setup.signal, side) for side in sides)
    if own or not policy.loss_count.widen:
        return own, False
    return cells(sorted(memory.signals_on(setup.volatility, setup.symbol))), True


def _recent_losses(cells: list[Cell], policy: Policy, now: int) -> list[Mark]:
    days = policy.loss_count.window_days
    since = -1 if days is None else now - window_microseconds(days)
    losses = [mark for cell in cells for mark in cell.last_losses if mark.known_at > since]
    losses.sort(key=lambda mark: mark[1:], reverse=True)
    return losses[: policy.memory.recalled]
