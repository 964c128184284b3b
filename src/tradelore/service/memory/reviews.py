"""Operations on reviews."""

from typing import Any

HANDLERS: dict[Any, Any] = {}
