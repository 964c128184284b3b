"""Every operation, by name."""

from typing import Any

from tradelore.core.operations import (
    access,
    audit,
    configuration,
    gate,
    limits,
    market,
    policies,
    queries,
    scorecard,
    trades,
)
from tradelore.core.operations.operation import Operation

OPERATIONS: dict[str, Operation[Any, Any]] = {
    value.name: value
    for topic in (gate, trades, queries, limits, market, scorecard, policies, configuration, access, audit)
    for value in vars(topic).values()
    if isinstance(value, Operation)
}
