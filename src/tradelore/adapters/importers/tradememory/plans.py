"""The active plans. One that cannot be held to is named and left out, and never widened."""

from collections.abc import Iterable, Mapping
from typing import Any

from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.tradememory.words import plan_fields
from tradelore.core.domain.errors import InputError
from tradelore.core.domain.values import shown
from tradelore.core.operations.plans import MAX_DAYS, CreatePlan

COLUMNS = ("id", "trigger_condition", "planned_action", "status", "priority", "expiry", "reasoning")
MAX_ROWS = 10_000


def read_plans(source: Source, rows: Iterable[Mapping[str, Any]], account: str) -> list[CreatePlan]:
    plans = []
    for row in rows:
        if row.get("status") != "active":
            continue
        fields = {
            "id": row.get("id"),
            "account": account,
            "rationale": row.get("reasoning") or "No reason was given.",
            "priority": row.get("priority"),
            **({"expires_at": row["expiry"]} if row.get("expiry") else {"days": MAX_DAYS}),
        }
        try:
            terms = plan_fields(row.get("trigger_condition"), row.get("planned_action"))
            plans.append(CreatePlan.parse(fields | terms))
        except InputError as error:
            source.warn(f"Plan {shown(row.get('id'))} was left out: {error}. `tradelore plan add` makes one.")
    return plans
