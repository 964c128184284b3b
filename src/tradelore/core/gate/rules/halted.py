"""A halt is reduce-only: no entry and no add, under any policy, until an operator resumes."""

from tradelore.core.domain.values import from_microseconds
from tradelore.core.gate.risk import Halt
from tradelore.core.gate.rules.limit import place
from tradelore.core.gate.verdict import Cap, Reason

NAME = "halted"
VERSION = 1


def cap(halt: Halt) -> Cap:
    cause = f"its {halt.rule} limit was breached" if halt.rule else "by command"
    since = f"{from_microseconds(halt.since):%Y-%m-%d %H:%M} UTC"
    reason = Reason(
        code="halted",
        limit=None,
        observed=None,
        lifts="when an operator resumes",
        account=halt.account,
        detail=f"{place(halt.account)} has been halted since {since} ({cause})",
    )
    return Cap(rule=NAME, version=VERSION, factor=0.0, reason=reason)
