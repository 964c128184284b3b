"""A journal's results: which are losses, whether costs are already in them, and which sign a cost has.

No row says so, so these are settled over all the closed rows together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from tradelore.adapters.importers.journal.columns import PRICES, Columns
from tradelore.adapters.importers.journal.words import sign_of
from tradelore.adapters.importers.reading.source import Source
from tradelore.core.domain.trade import direction
from tradelore.core.domain.values import shown

CENT = Decimal("0.01")
_MULTIPLIERS = tuple(
    map(Decimal, ["1", "2", "5", "10", "20", "25", "50", "100", "1000", "5000", "100000", "0.5", "0.1"])
)
_TOO_MANY_WINS = 10
_ENOUGH_ROWS = 3


@dataclass(slots=True)
class Entry:
    """One row of a journal."""

    place: str
    fields: dict[str, Any]
    identity: str = ""
    ticket: str = ""
    amount: Decimal = Decimal(0)
    gross: Decimal | None = None
    """As stated beside a net amount."""
    costs: dict[int, Decimal] = field(default_factory=dict)
    """By column, with the file's signs."""
    outcome: str = ""

    @property
    def move(self) -> Decimal | None:
        """Of the price, in the trade's favour."""
        entry, exit = self.fields.get("entry_price"), self.fields.get("exit_price")
        return direction(self.fields["side"]) * (exit - entry) if entry and exit else None


def settle_results(source: Source, columns: Columns, role: str, closed: Sequence[Entry]) -> None:
    """Gives each entry its `pnl` and `fees`. `role` is that of the column which holds the amounts."""
    if "sign" not in columns.mapped:
        _require_signs(source, columns, role, closed)
    elif "sign" in columns.roles or columns.mapped["sign"] == PRICES:
        for entry in closed:
            entry.amount, entry.gross = _signed(source, columns, entry), None
    _check_against_prices(source, columns, closed)
    signs = _cost_signs(source, columns, closed)
    for entry in closed:
        if entry.costs:
            entry.fields["fees"] = sum(signs[at] * cost for at, cost in entry.costs.items())
    is_gross = role == "gross_pnl" or (role == "result" and _is_gross(source, columns, closed, signs))
    for entry in closed:
        entry.fields["pnl"] = entry.amount - entry.fields.get("fees", 0) if is_gross else entry.amount
    if role == "pnl":
        _compare_with_gross(source, closed)
    elif not signs:
        source.assume(
            f"There is no column of costs, so {columns.name(role)} stands as the net result and fees are "
            "unknown. If there is one, give --map fees=COLUMN."
        )


def _require_signs(source: Source, columns: Columns, role: str, closed: Sequence[Entry]) -> None:
    gains = [entry for entry in closed if entry.amount > 0]
    said_lost = next((entry for entry in gains if sign_of(entry.outcome) == -1), None)
    if any(entry.amount < 0 for entry in closed):
        if said_lost:
            source.warn(f"In {said_lost.place}, a gain is marked {shown(said_lost.outcome)}; check its sign.")
        return
    moved_against = next((entry for entry in gains if (entry.move or 0) < 0), None)
    unproven = sum(not entry.move and sign_of(entry.outcome) != 1 for entry in gains)
    if said_lost:
        cause = f"{said_lost.place} is marked {shown(said_lost.outcome)}"
    elif moved_against:
        cause = f"the price in {moved_against.place} moved against the trade"
    elif unproven >= _TOO_MANY_WINS:
        cause = f"it has {len(gains)} gains"
    else:
        return
    by_column = columns.flag("sign", columns.roles["sign"][0]) if said_lost else "--map sign=COLUMN"
    raise source.error(
        f"no amount is negative although {cause}, so the results seem to be unsigned. Give {by_column} to "
        "take the sign from words like win and loss, --map sign=prices to take it from the prices, or "
        "--map sign=none if the amounts are right",
        columns.name(role),
    )


def _signed(source: Source, columns: Columns, entry: Entry) -> Decimal:
    if entry.amount <= 0:
        return entry.amount
    if "sign" not in columns.roles:
        if not entry.move:
            problem = "its prices do not say whether it won; give both, or write a loss with a minus"
            raise source.error(problem, entry.place)
        return entry.amount.copy_sign(entry.move)
    if (sign := sign_of(entry.outcome)) is None:
        problem = f"{shown(entry.outcome)} does not say whether it won; write win, loss or breakeven"
        raise source.error(problem, entry.place, columns.name("sign"))
    return -entry.amount if sign < 0 else entry.amount


def _check_against_prices(source: Source, columns: Columns, closed: Sequence[Entry]) -> None:
    """Costs can turn a small gain into a loss, but nothing turns a fall into a gain."""
    gains = [entry for entry in closed if entry.amount > 0 and entry.move]
    against = [entry for entry in gains if (entry.move or 0) < 0]
    if len(against) >= _ENOUGH_ROWS and 2 * len(against) > len(gains) and "sign" not in columns.mapped:
        raise source.error(
            "most gains are on prices that moved against the trade, so this may be the side of the closing "
            "order; write the position's side, or give --map exit_price=none if the prices are wrong",
            columns.name("side"),
        )
    if against:
        source.warn(f"In {against[0].place}, a gain is on a price that moved against the trade; check it.")


def _cost_signs(source: Source, columns: Columns, closed: Sequence[Entry]) -> dict[int, int]:
    """What to multiply each column by to make a cost positive. Most fees are costs; a swap goes both ways."""

    def amounts(position: int) -> list[Decimal]:
        return [cost for entry in closed if (cost := entry.costs.get(position))]

    signs = {}
    for position in columns.roles.get("fees", ()):
        costs = amounts(position)
        signs[position] = -1 if 2 * sum(cost < 0 for cost in costs) > len(costs) else 1
    for position in columns.roles.get("swap", ()):
        signs[position] = -1
        if "swap" not in columns.mapped and amounts(position):
            source.assume(
                f"A positive {columns.name_at(position)} was taken as received. If it is paid, name it with "
                "the other costs, as in --map fees=Commission+Swap."
            )
    return signs


def _is_gross(source: Source, columns: Columns, closed: Sequence[Entry], signs: dict[int, int]) -> bool:
    """Platforms print costs as negative, beside a gross profit. Other journals go both ways."""
    charged = [entry for entry in closed if entry.fields.get("fees")]
    if not charged:
        return False
    as_gross = sum(_follows_from_prices(entry, entry.amount) for entry in charged)
    as_net = sum(_follows_from_prices(entry, entry.amount + entry.fields["fees"]) for entry in charged)
    name, position = columns.name("result"), columns.roles["result"][0]
    as_net_flag = columns.flag("pnl", position)
    if as_net > as_gross and 2 * as_net >= len(charged):
        source.assume(f"{name} was taken as net of costs, as the prices show.")
        return False
    if (as_gross > as_net and 2 * as_gross >= len(charged)) or -1 in signs.values():
        source.assume(
            f"{name} was taken as before costs, which were deducted. If it is net, give {as_net_flag}."
        )
        return True
    raise source.error(
        f"could be before or after costs; give {as_net_flag} if it is net, or "
        f"{columns.flag('gross_pnl', position)} to have them deducted",
        name,
    )


def _follows_from_prices(entry: Entry, gross: Decimal) -> bool:
    move, quantity = entry.move, entry.fields.get("quantity")
    if move is None or quantity is None:
        return False
    return any(abs(move * quantity * multiplier - gross) < CENT for multiplier in _MULTIPLIERS)


def _compare_with_gross(source: Source, closed: Sequence[Entry]) -> None:
    gaps = [(entry, entry.gross - entry.amount) for entry in closed if entry.gross is not None]
    # A column in pips or points differs from the net amount in both directions.
    are_costs = 10 * sum(gap < 0 for _, gap in gaps) <= len(gaps)
    for entry, gap in gaps:
        if are_costs and not entry.costs:
            entry.fields["fees"] = gap
    if odd := next((entry for entry, gap in gaps if abs(entry.fields.get("fees", gap) - gap) > CENT), None):
        source.warn(f"In {odd.place}, the net result is not the gross one less costs; the net one was used.")
