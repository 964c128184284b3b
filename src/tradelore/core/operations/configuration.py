"""What an operator sets in a book: the policy, accounts and aliases. Every change is logged."""

from dataclasses import dataclass

from tradelore.core.domain import validation as checked
from tradelore.core.gate.policy import Policy
from tradelore.core.operations.operation import READERS, Operation, Request


@dataclass(frozen=True, slots=True)
class Account:
    name: str
    currency: str
    timezone: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Configuration:
    policy: Policy
    policy_version: str
    observed_policy: Policy | None
    accounts: tuple[Account, ...]
    aliases: dict[str, str]


class ConfigurationRequest(Request):
    """The policy in force, the accounts and the aliases."""


class SetAccount(Request):
    """Set an account's time zone, and the currency of its intents and trades that name none."""

    name: checked.Label
    currency: checked.Currency | None = None
    timezone: checked.ZoneName | None = None
    drop_feed: bool = False
    """Forget that a broker's feed reported here, so that agents' reports count in full again."""


class SetAlias(Request):
    """Let `symbol` share the memory of `target`. Without a target, undo that."""

    symbol: checked.Symbol
    target: checked.Symbol | None = None


QUERY_CONFIGURATION = Operation("query_configuration", ConfigurationRequest, Configuration, roles=READERS)
SET_ACCOUNT = Operation("set_account", SetAccount, Configuration, writes=True)
SET_ALIAS = Operation("set_alias", SetAlias, Configuration, writes=True)
