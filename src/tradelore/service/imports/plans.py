"""The plans that came with a history. They are written with its closing event."""

from collections.abc import Iterable

from tradelore.core.domain.errors import ConflictError, InputError
from tradelore.core.operations.plans import CreatePlan
from tradelore.service.memory.plans import ANY_AGENT, record_plan
from tradelore.service.work import Work
from tradelore.store import plans


def add_plans(work: Work, requests: Iterable[CreatePlan], warnings: list[str]) -> int:
    """An agent made them, so an agent may cancel them. One that the book has, even cancelled, stays as is."""
    added = 0
    for request in requests:
        is_known = request.id and plans.find(work.session, request.id)
        if request.expires_at and request.expires_at <= work.time:
            continue
        try:
            record_plan(work, request, keeper=ANY_AGENT)
            added += not is_known
        except (ConflictError, InputError) as error:
            warnings.append(f"Plan {request.id} was left out: {error}.")
    return added
