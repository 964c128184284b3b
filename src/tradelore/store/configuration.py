"""What an operator has set in the book: the policy in force, accounts and aliases."""

import json
from functools import lru_cache

from tradelore.core.domain.errors import BookError
from tradelore.core.domain.values import UNKNOWN
from tradelore.core.gate.policy import Policy
from tradelore.store.contract import Row, Session


def active_policy(session: Session) -> Policy:
    row = session.one("SELECT document FROM policies ORDER BY sequence DESC LIMIT 1")
    if row is None:
        raise BookError("the book has no policy in force; run `tradelore verify`")
    return _policy(row[0])


def aliases(session: Session) -> dict[str, str]:
    return dict(session.all("SELECT symbol, target FROM aliases"))


def spellings(session: Session, symbol_key: str) -> list[str]:
    """Every canonical symbol that shares this one's memory, the shared name first."""
    known = aliases(session)
    target = known.get(symbol_key, symbol_key)
    return [target, *sorted(symbol for symbol in known if known[symbol] == target)]


def accounts(session: Session) -> list[Row]:
    return session.all("SELECT name, currency, timezone FROM accounts ORDER BY name")


def currency_of(session: Session, account: str) -> str:
    row = session.one("SELECT currency FROM accounts WHERE name = ?", (account,))
    return str(row[0]) if row else UNKNOWN


@lru_cache(maxsize=32)
def _policy(document: str) -> Policy:
    return Policy.parse(json.loads(document), source="the book's policy")
