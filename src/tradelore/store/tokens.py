"""Tokens. The book holds only their digests."""

from tradelore.core.domain.values import from_microseconds
from tradelore.core.operations.access import Token
from tradelore.core.operations.operation import Caller
from tradelore.store.contract import Session


def caller_with(session: Session, digest: str) -> Caller | None:
    row = session.one(
        "SELECT name, role, account FROM tokens WHERE digest = ? AND revoked_at IS NULL", (digest,)
    )
    return Caller(row[0], row[1], row[2], digest) if row else None


def listed(session: Session) -> list[Token]:
    rows = session.all(
        "SELECT name, role, account, created_at, revoked_at FROM tokens ORDER BY created_at, name"
    )
    return [
        Token(
            name, role, account, from_microseconds(created_at), revoked_at and from_microseconds(revoked_at)
        )
        for name, role, account, created_at, revoked_at in rows
    ]
