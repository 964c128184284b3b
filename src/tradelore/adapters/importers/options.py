"""What the user says about a file that the file cannot say itself."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from typing import Literal

DateOrder = Literal["dmy", "mdy"]
Progress = Callable[[float], None]


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    account: str | None = None
    """Replaces the file's own account."""
    timezone: tzinfo | None = None
    """The zone of times that name none."""
    date_order: DateOrder | None = None
    progress: Progress | None = None
