"""The numbers, times and contracts of the TWS API."""

import re
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from typing import TYPE_CHECKING

from tradelore.adapters.importers.ibkr import names
from tradelore.core.domain.values import parse_decimal, parse_time, parse_zone, shown

if TYPE_CHECKING:
    from ib_async import Contract

_UNSET_FROM = 1e17
_TIME = re.compile(r"(\d{8})(-| +)(\d\d:\d\d:\d\d)(?: (.+))?")


def number(value: float | Decimal | str | None) -> Decimal | None:
    """IB writes "not set" as the largest number of a type."""
    return None if value is None or value == "" or abs(float(value)) > _UNSET_FROM else parse_decimal(value)


def names_no_zone(written: str) -> bool:
    match = _TIME.fullmatch(written)
    return match is not None and match[2] != "-" and not match[4]


def moment(written: str, zone: tzinfo | None) -> datetime:
    """A hyphen before the time means UTC. A time with no zone is in `zone`, or else in this machine's."""
    match = _TIME.fullmatch(written)
    if match is None:
        raise ValueError(f"{shown(written)} is not a time")
    if match[2] == "-":
        zone = UTC
    elif match[4]:
        try:
            zone = parse_zone(match[4])
        except ValueError:
            if zone is None:
                raise ValueError(f"{shown(written)} names no known zone; give --timezone") from None
    local = datetime.fromisoformat(f"{match[1]}T{match[3].replace(':', '')}")
    return parse_time(local.replace(tzinfo=zone) if zone else local.astimezone())


def symbol_of(contract: "Contract") -> str:
    written, terms = contract.localSymbol or contract.symbol, None
    if names.is_bare(written, contract.secType) and (day := contract.lastTradeDateOrContractMonth[:8]):
        terms = names.Terms(datetime.fromisoformat(day), contract.right, number(contract.strike))
    return names.symbol_name(written, contract.secType, contract.currency, terms)
