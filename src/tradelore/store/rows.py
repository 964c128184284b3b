"""Frozen values as rows of plain data, the same in an event's body and in a table.

Money is decimal text, a time is microseconds since the epoch, and free text is an id in `texts`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from decimal import Decimal
from operator import attrgetter
from typing import Any, Generic, TypeVar, get_args

from tradelore.core.domain.values import from_microseconds, to_microseconds
from tradelore.core.domain.wire import decimal_text

TEXT_FIELDS = ("rationale", "context", "notes")

_CONVERSIONS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    Decimal: (decimal_text, Decimal),
    datetime: (to_microseconds, from_microseconds),
    bool: (int, bool),
}

T = TypeVar("T")
Texts = Mapping[int | None, str | None]


class RowFormat(Generic[T]):
    def __init__(self, kind: type[T]) -> None:
        self._kind = kind
        declared = fields(kind)  # type: ignore[arg-type]
        self.columns = tuple(field.name for field in declared)
        self.text_places = tuple(index for index, name in enumerate(self.columns) if name in TEXT_FIELDS)
        self._values = attrgetter(*self.columns)
        self._conversions = [
            (index, *_CONVERSIONS[option])
            for index, field in enumerate(declared)
            for option in get_args(field.type) or (field.type,)
            if option in _CONVERSIONS
        ]

    def plain(self, value: T) -> list[Any]:
        """The row with its texts still spelled out."""
        row = list(self._values(value))
        for index, encode, _ in self._conversions:
            if (field := row[index]) is not None:
                row[index] = encode(field)
        return row

    def from_plain(self, row: Sequence[Any]) -> T:
        values = list(row[: len(self.columns)])
        for index, _, decode in self._conversions:
            if values[index] is not None:
                values[index] = decode(values[index])
        return self._kind(**dict(zip(self.columns, values, strict=True)))

    def encode(self, value: T, text_id: Callable[[str | None], int | None]) -> list[Any]:
        return self.with_texts(self.plain(value), text_id)

    def decode(self, row: Sequence[Any], texts: Texts) -> T:
        return self.from_plain(self.with_texts(row, texts.get))

    def named(self, row: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self.columns, row, strict=True))

    def with_texts(self, row: Sequence[Any], exchange: Callable[[Any], Any]) -> list[Any]:
        """The row with each text exchanged for its id, or each id for its text."""
        values = list(row)
        for index in self.text_places:
            if values[index] is not None:
                values[index] = exchange(values[index])
        return values

    def text_ids(self, rows: Sequence[Sequence[Any]]) -> list[int | None]:
        return [row[index] for row in rows for index in self.text_places]
