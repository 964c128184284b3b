"""Tokens, by which a server knows its callers."""

from dataclasses import dataclass
from datetime import datetime

from tradelore.core.domain import validation as checked
from tradelore.core.domain.values import Role
from tradelore.core.operations.operation import Operation, Request


class CreateToken(Request):
    """Make a token. It is shown once; the book keeps only its digest."""

    name: checked.Label
    role: checked.Role
    account: checked.Label | None = None
    """Binds the token to one account."""


class RevokeToken(Request):
    """Make a token useless from the next request on."""

    name: checked.Label


class TokensRequest(Request):
    """Every token that was made, without its secret."""


@dataclass(frozen=True, slots=True)
class NewToken:
    name: str
    role: Role
    account: str | None
    token: str


@dataclass(frozen=True, slots=True)
class Token:
    name: str
    role: Role
    account: str | None
    created_at: datetime
    revoked_at: datetime | None


@dataclass(frozen=True, slots=True)
class Tokens:
    tokens: tuple[Token, ...]


CREATE_TOKEN = Operation("create_token", CreateToken, NewToken, writes=True)
REVOKE_TOKEN = Operation("revoke_token", RevokeToken, Tokens, writes=True)
QUERY_TOKENS = Operation("query_tokens", TokensRequest, Tokens, roles=("auditor",))
