"""Entries that went out, set against the verdicts that should have come before them."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from tradelore.core.domain.values import DEFAULT_ACCOUNT, Side
from tradelore.core.gate.outcomes import Aliases, symbol_of
from tradelore.core.operations.scorecard import Coverage, Fault, Lapse

MATCH_WITHIN = timedelta(minutes=10)
CLOCK_SLACK = timedelta(seconds=5)
"""A bot may stamp a trade a little before the book stamps its verdict."""


class Permit(NamedTuple):
    at: datetime
    verdict_id: str
    intent_id: str
    account: str
    symbol: str
    side: Side
    exposure: Decimal
    """Zero for a block."""
    until: datetime
    """When it stops covering the entries that cite it."""


class Execution(NamedTuple):
    """An opening fill, an opened trade or an add."""

    at: datetime
    id: str
    intent_id: str | None
    account: str
    symbol: str
    side: Side
    exposure: Decimal | None
    currency: str


def coverage(
    executions: Iterable[Execution],
    permits: Iterable[Permit],
    aliases: Aliases,
    *,
    since: datetime,
    tolerance: Decimal,
    limit: int,
) -> Coverage:
    index = _Permits(permits, aliases)
    used: dict[str, Decimal] = defaultdict(Decimal)
    lapses, entries, unsized = [], 0, 0
    for each in sorted(executions, key=lambda each: each[:2]):
        entries += 1
        permit, exposure = index.behind(each), each.exposure
        if permit and exposure is not None:
            exposure = used[permit.verdict_id] = used[permit.verdict_id] + exposure
        if fault := _fault(permit, exposure, tolerance):
            lapses.append(_lapse(fault, each, exposure, permit))
        else:
            unsized += exposure is None
    return Coverage(
        since=since,
        entries=entries,
        covered=entries - len(lapses),
        unsized=unsized,
        faults=dict(Counter(lapse.fault for lapse in lapses)),
        lapses=tuple(lapses[: -limit - 1 : -1]),
    )


class _Permits:
    def __init__(self, permits: Iterable[Permit], aliases: Aliases) -> None:
        self._aliases = aliases
        self._by_intent: dict[str, Permit] = {}
        self._by_place: dict[tuple[str, str, Side], list[Permit]] = defaultdict(list)
        for permit in sorted(permits):
            self._by_intent[permit.intent_id] = permit
            self._by_place[self._place(permit.account, permit)].append(permit)

    def behind(self, execution: Execution) -> Permit | None:
        """The verdict that an entry cites, or else the last one shortly before it on its symbol and side."""
        places = [self._place(account, execution) for account in (execution.account, DEFAULT_ACCOUNT)]
        cited = self._by_intent.get(execution.intent_id or "")
        if cited and self._place(cited.account, cited) not in places:
            return None
        if (
            cited
            and cited.at - CLOCK_SLACK <= execution.at
            and (execution.at <= cited.until or not cited.exposure)
        ):
            return cited
        for permits in (self._by_place.get(place, []) for place in places):
            after = bisect_right(permits, execution.at, key=lambda permit: permit.at)
            for permit in permits[max(0, after - 1) : after + 1]:
                if permit.at - CLOCK_SLACK <= execution.at <= min(permit.until, permit.at + MATCH_WITHIN):
                    return permit
        return None

    def _place(self, account: str, entry: Permit | Execution) -> tuple[str, str, Side]:
        return account, symbol_of(entry.symbol, self._aliases), entry.side


def _fault(permit: Permit | None, exposure: Decimal | None, tolerance: Decimal) -> Fault | None:
    if permit is None:
        return "no verdict"
    if not permit.exposure:
        return "followed a block"
    return "exceeded" if exposure is not None and exposure > permit.exposure * (1 + tolerance) else None


def _lapse(fault: Fault, execution: Execution, exposure: Decimal | None, permit: Permit | None) -> Lapse:
    return Lapse(
        fault=fault,
        at=execution.at,
        id=execution.id,
        account=execution.account,
        symbol=execution.symbol,
        side=execution.side,
        exposure=exposure,
        allowed=permit.exposure if permit else None,
        currency=execution.currency,
        verdict_id=permit.verdict_id if permit else None,
    )
