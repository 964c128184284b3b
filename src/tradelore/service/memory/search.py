"""Operations on search."""

from typing import Any

HANDLERS: dict[Any, Any] = {}
