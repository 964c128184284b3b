"""Graduates that the loop watches in observe mode, which only an operator can ask for."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from tradelore.core.domain import validation as checked
from tradelore.core.operations.operation import READERS, Operation, Request

DEFAULT_DAYS = 30
MAX_DAYS = 365


class PromoteRequest(Request):
    """Have the loop watch a graduate. Promoting one that it watches sets a new expiry."""

    id: checked.Label
    days: Annotated[int, Field(strict=True, ge=1, le=MAX_DAYS)] = DEFAULT_DAYS


class WithdrawRequest(Request):
    """End a graduate's promotion now."""

    id: checked.Label


class PromotionsRequest(Request):
    """Promotions, newest first, each with how it has done since."""

    limit: Annotated[int, Field(ge=1, le=100)] = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Promotion:
    id: str
    """The graduate's."""
    rules: str
    symbol: str
    seconds: int
    status: Literal["observing", "expired", "withdrawn"]
    promoted_by: str
    promoted_at: datetime
    ends_at: datetime
    signals: int
    """Logged by the loop."""
    bars: int
    """Stored candles that closed while it stood. The figures below are of a backtest on them."""
    closed_trades: int
    wins: int
    net_return: float | None
    """The sum of the trades' returns, after the fees that it graduated with."""


@dataclass(frozen=True, slots=True)
class Promotions:
    promotions: tuple[Promotion, ...]


PROMOTE_GRADUATE = Operation("promote_graduate", PromoteRequest, Promotion, writes=True)
WITHDRAW_GRADUATE = Operation("withdraw_graduate", WithdrawRequest, Promotion, writes=True)
QUERY_PROMOTIONS = Operation("query_promotions", PromotionsRequest, Promotions, roles=READERS)
