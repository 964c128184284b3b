"""Candles that a running bot or feed sends in."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from tradelore.core.domain import validation as checked
from tradelore.core.operations.operation import MAX_PAGE, REPORTERS, Done, Operation, Request

Bar = tuple[
    checked.Time, checked.Number, checked.Number, checked.Number, checked.Number, checked.Number | None
]


class RecordCandles(Request):
    """Store closed bars, as open time, open, high, low, close and volume. An agent cannot replace a bar."""

    symbol: checked.Symbol
    seconds: Annotated[int, Field(ge=1, le=31 * 86_400)]
    candles: Annotated[list[Bar], Field(max_length=MAX_PAGE)]

    @model_validator(mode="after")
    def _bars_are_sound(self) -> Self:
        for number, (_, open, high, low, close, _) in enumerate(self.candles, 1):
            if not low <= min(open, close) <= max(open, close) <= high:
                raise ValueError(f"candles.{number}: its open or close is outside its low and high")
        return self


RECORD_CANDLES = Operation("record_candles", RecordCandles, Done, writes=True, roles=REPORTERS)
