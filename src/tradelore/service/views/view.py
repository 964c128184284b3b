"""An operation that brings its own handler."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tradelore.core.domain.values import Role
from tradelore.core.operations.operation import READERS, Operation, Q, R
from tradelore.service.work import Work


@dataclass(frozen=True, slots=True, eq=False)
class View(Operation[Q, R]):
    """As in any operation, a token that is bound to an account narrows a request's `account` to it."""

    roles: tuple[Role, ...] = READERS
    answer: Callable[[Work, Q], R] = field(kw_only=True)
