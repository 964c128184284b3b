"""A ruling in one plain sentence, with counts and money, and the trades behind it."""

from decimal import Decimal
from typing import NamedTuple

from tradelore.core.domain.values import MONEY, UNKNOWN
from tradelore.core.domain.wording import count, totals
from tradelore.core.gate.decide import Ruling
from tradelore.core.gate.facts import Recollection
from tradelore.core.gate.intent import Intent
from tradelore.core.gate.memory import Cell, Mark, Totals
from tradelore.core.gate.policy import Policy
from tradelore.core.gate.rules import expectancy, loss_count

_EXACT = 2


class Explanation(NamedTuple):
    sentence: str
    evidence: list[Mark]
    notes: list[str]


def explain(intent: Intent, recollection: Recollection, ruling: Ruling, policy: Policy) -> Explanation:
    binding = ruling.binding
    unchecked = [
        f"Plan {plan.id} was not applied, since this entry states no {' or '.join(plan.unstated)}."
        for plan in recollection.facts.plans
        if plan.unstated
    ]
    if binding and binding.reason and binding.reason.detail:
        halting = ", so entries are now halted" if binding.reason.halts else ""
        return Explanation(f"{_opening(ruling)}: {binding.reason.detail}{halting}.", [], unchecked)
    if binding.rule == loss_count.NAME if binding else _only_counts_losses(policy):
        clause, cells, evidence = _by_loss_count(intent, recollection, policy)
    else:
        clause, cell = _by_expectancy(intent, recollection, acted=binding is not None)
        cells, evidence = [cell], cell.worst
    return Explanation(
        f"{_opening(ruling)}: {clause}.", evidence, unchecked + _notes(recollection, cells, policy)
    )


def _only_counts_losses(policy: Policy) -> bool:
    return policy.loss_count.enabled and not policy.expectancy.enabled


def _opening(ruling: Ruling) -> str:
    if ruling.action != "resize":
        return "Allowed" if ruling.action == "allow" else "Blocked"
    binding = ruling.binding
    is_probe = binding and binding.reason and binding.reason.code == "probe"
    return f"{'Probe at' if is_probe else 'Cut to'} {100 * ruling.stake_factor:.3g}% of the stake"


def _by_expectancy(intent: Intent, recollection: Recollection, *, acted: bool) -> tuple[str, Cell]:
    exact = recollection.levels[_EXACT]
    signal = f"{intent.signal} {intent.side}"
    setup = f"{signal} on {intent.symbol}{_in_bucket(intent)}"
    if not acted:
        if exact.trades:
            return f"{setup} {_record(_totals(exact))}", exact
        whole = recollection.levels[0]
        elsewhere = f"; as a whole, {signal} {_record(_totals(whole))}" if whole.trades else ""
        return f"no memory yet of {setup}{elsewhere}", exact
    level = max((2, 1, 0), key=lambda index: expectancy.evidence_of(recollection.facts.levels[index]))
    cell = recollection.levels[level]
    if cell.trades == exact.trades:
        return f"{setup} {_decline(exact)}", exact
    pool = f"{signal} on all symbols{_in_bucket(intent)}" if level else f"{signal} as a whole"
    if not exact.trades:
        return f"no memory yet of {setup}, but {pool} {_decline(cell)}", cell
    return (
        f"{pool} {_decline(cell)}; on {intent.symbol}{_in_bucket(intent)} it {_record(_totals(exact))}",
        cell,
    )


def _by_loss_count(
    intent: Intent, recollection: Recollection, policy: Policy
) -> tuple[str, list[Cell], list[Mark]]:
    settings, cells = policy.loss_count, recollection.counted
    side = f" {intent.side}" if settings.match_side else ""
    place = f"{side} on {intent.symbol}{_in_bucket(intent)}"
    if not cells:
        return f"no memory yet of {intent.signal}{place}", [], []
    net: dict[str, Decimal] = {}
    for cell in cells:
        for currency, amount in cell.net.items():
            net[currency] = MONEY.add(net.get(currency, 0), amount)
    record = _record(Totals(sum(cell.trades for cell in cells), sum(cell.losses for cell in cells), net))
    clause = f"{intent.signal}{place} {record}"
    if recollection.widened:
        clause = f"no memory yet of {intent.signal}{place}, but trading other signals there {record}"
    if settings.window_days is None:
        return clause, cells, sorted(mark for cell in cells for mark in cell.worst)[: policy.memory.recalled]
    recent = count(len(recollection.losses), "loss", "losses")
    at_least = "at least " if len(recollection.losses) == policy.memory.recalled else ""
    clause += f", with {at_least}{recent} in the last {settings.window_days:g} days"
    return clause, cells, sorted(recollection.losses)


def _in_bucket(intent: Intent) -> str:
    return "" if intent.volatility == UNKNOWN else f" in {intent.volatility} volatility"


def _totals(cell: Cell) -> Totals:
    return Totals(cell.trades, cell.losses, cell.net)


def _record(record: Totals) -> str:
    return f"lost {record.losses:,} of {count(record.trades, 'trade')}, net {totals(record.net)}"


def _decline(cell: Cell) -> str:
    """Recent results weigh most, so a record that is ahead overall is told from its last high."""
    if all(amount < 0 for amount in cell.net.values()):
        return _record(_totals(cell))
    peak = cell.at_peak
    net = {
        currency: MONEY.subtract(amount, peak.net.get(currency, 0)) for currency, amount in cell.net.items()
    }
    if 0 < peak.trades < cell.trades and any(amount < 0 for amount in net.values()):
        recent = count(cell.trades - peak.trades, "trade")
        return (
            f"lost {cell.losses - peak.losses:,} of its last {recent}, net {totals(net)} "
            f"({totals(cell.net)} over all {cell.trades:,})"
        )
    return f"{_record(_totals(cell))}, and is losing at equal stakes"


def _notes(recollection: Recollection, cells: list[Cell], policy: Policy) -> list[str]:
    notes = ["This rests on reports that no broker has confirmed."] if recollection.facts.unconfirmed else []
    if recollection.not_yet_known:
        notes.append(
            f"Left out: {count(recollection.not_yet_known, 'trade')} of this signal with a closing time in "
            "the future. Check the time zone that they were recorded in."
        )
    if simulated := sum(cell.simulated for cell in cells):
        notes.append(
            f"This rests on {count(simulated, 'simulated trade')} (paper, backtest, seeded or shadow)."
        )
    whole, bucket, _ = recollection.levels
    if recollection.facts.setup.volatility == UNKNOWN and whole.trades > bucket.trades:
        notes.append(
            f"This entry has no volatility bucket, so it was not matched with the "
            f"{count(whole.trades - bucket.trades, 'trade')} of its signal that have one. "
            "Give the volatility, or import recent candles."
        )
    if policy.expectancy.enabled and whole.trades and recollection.facts.unit == "scaled":
        notes.append(
            "Not every trade of this signal has R or a net return, so each result was divided by the "
            "typical size of earlier ones in its own unit."
        )
    if policy.expectancy.enabled and whole.capped:
        notes.append(
            f"{count(whole.capped, 'result')} of this signal went beyond {policy.memory.cap_multiple:g} "
            "times the typical size and counted as that much in the estimate, though in full in P&L. "
            "Check for a false row."
        )
    return notes
