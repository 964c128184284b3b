"""The part of a policy that decides what memory holds."""

from functools import cached_property
from typing import Annotated

from pydantic import Field, field_validator

from tradelore.core.domain import values
from tradelore.core.domain.validation import Checked, Count, Provenance, Weight
from tradelore.core.ledger.canonical import fingerprint

MAX_RECALLED = 20


class MemorySettings(Checked):
    """How closed trades are folded into memory. Changing any of these refolds the book."""

    keep: Annotated[float, Field(strict=True, gt=0, le=1)] = 0.9930924954370359  # Half-life: 100 trades.
    cap_after: Count = 20
    cap_multiple: Weight = 20.0
    recalled: Annotated[int, Field(strict=True, ge=1, le=MAX_RECALLED)] = 5
    provenances: Annotated[tuple[Provenance, ...], Field(min_length=1)] = (
        "backtest",
        "broker",
        "imported",
        "paper",
        "reported",
        "seeded",
    )

    @field_validator("provenances")
    @classmethod
    def _in_order(cls, provenances: tuple[values.Provenance, ...]) -> tuple[values.Provenance, ...]:
        return tuple(sorted(set(provenances)))

    @cached_property
    def name(self) -> str:
        """Stored memory goes by this name, so a new setting needs a migration."""
        return fingerprint(self.model_dump(mode="json"))
