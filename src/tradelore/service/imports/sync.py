"""One round of reading a broker. It is an import, so it is whole or absent, and repeating it is harmless."""

from collections.abc import Callable, Mapping

from tradelore.core.domain.history import History
from tradelore.core.operations.limits import HEARTBEAT, HeartbeatRequest
from tradelore.service.imports.histories import Imported, import_histories
from tradelore.service.service import Service
from tradelore.store import configuration

Fetch = Callable[[Mapping[str, str]], History]
"""From the cursors that earlier rounds left, to what has happened since."""


def sync_once(service: Service, fetch: Fetch, *, dry_run: bool = False) -> Imported:
    with service.reading() as work:
        cursors = configuration.cursors(work.session)
    history = fetch(cursors)
    imported = import_histories(service, [history], dry_run=dry_run)
    for account, provenance in () if dry_run else history.complete.items():
        service.call(HEARTBEAT, HeartbeatRequest(account=account, provenance=provenance))
    return imported
