"""Operations on beliefs."""

from typing import Any

HANDLERS: dict[Any, Any] = {}
