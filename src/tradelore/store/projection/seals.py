"""Events that sign the log, or erase a text beside it."""

from tradelore.core.domain.events import Event
from tradelore.store.contract import Session


def _add_key(session: Session, event: Event) -> None:
    row = (event.sequence, event.body["key"], event.recorded_at, event.body["endorsement"])
    session.run("INSERT INTO signing_keys VALUES (?, ?, ?, ?)", row)


def _add_checkpoint(session: Session, event: Event) -> None:
    session.run(
        "INSERT INTO checkpoints VALUES (?, ?, ?, NULL)",
        (event.sequence, event.body["size"], event.body["day"]),
    )


def _add_timestamp(session: Session, event: Event) -> None:
    session.run(
        "UPDATE checkpoints SET timestamp = ? WHERE sequence = ?", (event.sequence, event.body["checkpoint"])
    )


def _redact(session: Session, event: Event) -> None:
    session.run_many(
        "UPDATE texts SET salt = NULL, body = NULL WHERE id = ?", [(id,) for id in event.body["texts"]]
    )


EFFECTS = {
    ("key.added", 1): _add_key,
    ("checkpoint.signed", 1): _add_checkpoint,
    ("checkpoint.timestamped", 1): _add_timestamp,
    ("text.redacted", 1): _redact,
}
