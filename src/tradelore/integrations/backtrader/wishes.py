"""An order as the strategy asked for it. Sizes with a sign are long when positive."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tradelore.integrations.backtrader.feeds import Feed

_AT_MARKET = (None, 0, 1)
"""No execution type, Market and Close."""
FLOAT_ERROR = 1e-9


@dataclass(frozen=True, slots=True, kw_only=True)
class Wish:
    way: int
    """1 to buy and -1 to sell."""
    size: float
    feed: Feed
    send: Callable[..., Any]
    terms: dict[str, Any]
    """backtrader's own arguments."""
    said: dict[str, Any]

    @property
    def is_at_market(self) -> bool:
        return self.terms.get("exectype") in _AT_MARKET

    def closing(self, held: float) -> float:
        against = max(0, -self.way * held)
        return self.size if self.size <= against * (1 + FLOAT_ERROR) else against
