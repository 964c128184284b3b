"""Values as JSON data: money as a plain decimal string, times as ISO 8601 in UTC."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import Any

from pydantic import BaseModel


def decimal_text(number: Decimal) -> str:
    """Never in scientific notation."""
    text = str(number)
    return format(number, "f") if "E" in text else text


def time_text(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def to_wire(value: object) -> Any:
    """Dataclasses and mappings become objects, tuples and lists become arrays."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Decimal):
        return decimal_text(value)
    if isinstance(value, datetime):
        return time_text(value)
    if isinstance(value, list | tuple):
        return [to_wire(item) for item in value]
    if is_dataclass(value):
        kind: type = type(value)
        return {name: to_wire(getattr(value, name)) for name in _field_names(kind)}
    if isinstance(value, Mapping):
        return {str(key): to_wire(item) for key, item in value.items()}
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_none=True)
    raise TypeError(f"{type(value).__name__} has no wire form")


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))
