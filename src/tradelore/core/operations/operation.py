"""What an operation is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field, model_validator
from pydantic.fields import FieldInfo

from tradelore.core.domain.validation import Checked
from tradelore.core.domain.values import Role

MAX_PAGE = 1000

READERS: tuple[Role, ...] = ("agent", "auditor")
REPORTERS: tuple[Role, ...] = ("agent", "feed")

Limit = Annotated[int, Field(ge=1, le=MAX_PAGE)]
Offset = Annotated[int, Field(ge=0, le=10**9)]


class Request(Checked):
    """None, or an empty cell of a ledger, means that a field was not given."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        fields = cls.model_fields
        return {
            name: value
            for name, value in data.items()
            if name not in fields or (value is not None and not _is_empty_cell(value, fields[name]))
        }


def _is_empty_cell(value: object, field: FieldInfo) -> bool:
    return isinstance(value, str) and not value and not field.is_required()


Q = TypeVar("Q", bound=Request)
R = TypeVar("R")


@dataclass(frozen=True, slots=True, eq=False)
class Operation(Generic[Q, R]):
    name: str
    request: type[Q]
    reply: type[R]
    writes: bool = False
    roles: tuple[Role, ...] = ()
    """Who may call it beside the operator, who may call everything."""

    def allows(self, role: Role) -> bool:
        return role == "operator" or role in self.roles


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role = "operator"
    account: str | None = None
    """The only account that it may act in."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Done:
    changed: bool
    """False if the book already stood so."""
