"""Events of promoted graduates. Nothing that concerns trades reads their table."""

from tradelore.core.domain.events import Event
from tradelore.core.domain.symbols import canonical_symbol
from tradelore.store.contract import Session


def _promote(session: Session, event: Event) -> None:
    body = event.body
    if body["renews"]:
        session.run(
            "UPDATE promotions SET ends_at = ? WHERE sequence = ?", (body["expires_at"], body["renews"])
        )
        return
    row = (
        *(event.sequence, body["id"], canonical_symbol(body["symbol"]), body["seconds"]),
        *(event.recorded_at, body["expires_at"]),
    )
    session.run("INSERT INTO promotions VALUES (?, ?, ?, ?, ?, ?, NULL, 0, 0)", row)


def _withdraw(session: Session, event: Event) -> None:
    session.run(
        "UPDATE promotions SET ends_at = ?, withdrawn = ? WHERE sequence = ?",
        (event.recorded_at, event.sequence, event.body["promotion"]),
    )


def _signal(session: Session, event: Event) -> None:
    session.run(
        "UPDATE promotions SET signals = signals + 1, signalled_at = ? WHERE sequence = ?",
        (event.occurred_at, event.body["promotion"]),
    )


EFFECTS = {
    ("graduate.promoted", 1): _promote,
    ("graduate.withdrawn", 1): _withdraw,
    ("graduate.signalled", 1): _signal,
}
