"""The `[[analysts]]` tables of a run's file, and the analyst that they describe."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from tradelore.adapters.analysts.rules import Rules
from tradelore.adapters.settings import Values
from tradelore.core.domain.validation import Checked, Label
from tradelore.service.loop.ports import Analyst


class AnalystSettings(Checked):
    name: Label | None = None
    timeout_seconds: Annotated[float, Field(strict=True, gt=0, le=600)] | None = None


class RulesSettings(AnalystSettings):
    pass


ANALYSTS: dict[str, type[AnalystSettings]] = {"rules": RulesSettings}


def analyst_of(
    settings: Sequence[AnalystSettings], chain: Literal["strictest", "fallback"], values: Values, folder: Path
) -> Analyst:
    return Rules("rules", 1)
