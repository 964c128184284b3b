"""Bar lengths as exchanges and MetaTrader spell them."""

import re
from datetime import timedelta

from tradelore.core.domain.values import shown

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_LONGEST_MONTH = timedelta(days=31)
_SPELLING = re.compile(r"([1-9]\d{0,3})(s|min|m|h|d|w)|([mhdw])([1-9]\d?)", re.IGNORECASE)


def parse_timeframe(value: object) -> timedelta:
    """`4h` or `H4`. `1M` is a month, as on exchanges, taken at its longest so that no bar closes early."""
    if value in ("1M", "MN1"):
        return _LONGEST_MONTH
    match = _SPELLING.fullmatch(str(value))
    if match is None:
        raise ValueError(f"{shown(value)} is not a timeframe like 5m, 4h or 1d")
    return timedelta(seconds=int(match[1] or match[4]) * _SECONDS[(match[2] or match[3]).lower()])
