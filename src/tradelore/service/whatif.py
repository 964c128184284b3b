"""A book's trades, replayed through the gate."""

from collections.abc import Callable, Sequence

from tradelore.core.gate.policy import PRESET_NAMES, Policy, preset
from tradelore.core.research.whatif import WhatIf, what_if
from tradelore.service.service import Service
from tradelore.store import configuration
from tradelore.store.selection import Picker


def replay_book(
    service: Service,
    policies: Sequence[Policy],
    *,
    sources: Sequence[str],
    warnings: Sequence[str] = (),
    account: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> WhatIf:
    """Test the first of `policies`, or else the book's own. The rest and the presets stand beside it."""
    with service.reading() as work:
        trades = [stored.stated for stored in Picker(work.session).equal(account=account).all()]
        aliases = configuration.aliases(work.session)
        compared = [*policies, configuration.active_policy(work.session), *map(preset, PRESET_NAMES)]
    return what_if(
        trades,
        policies=list({policy.version: policy for policy in compared}.values()),
        aliases=aliases,
        now=work.time,
        sources=sources,
        warnings=warnings,
        progress=progress,
    )
