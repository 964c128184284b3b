"""The policy, accounts and aliases."""

from tradelore.core.domain.errors import InputError, NotFoundError
from tradelore.core.domain.symbols import canonical_symbol
from tradelore.core.domain.values import UNKNOWN
from tradelore.core.gate.policy import Policy
from tradelore.core.operations import configuration as declared
from tradelore.core.operations.configuration import Account, Configuration
from tradelore.service.work import Work
from tradelore.store import configuration


def current(work: Work, request: object = None) -> Configuration:
    policy = configuration.active_policy(work.session)
    return Configuration(
        policy=policy,
        policy_version=policy.version,
        accounts=tuple(Account(*row) for row in configuration.accounts(work.session)),
        aliases=dict(sorted(configuration.aliases(work.session).items())),
    )


def record_policy(work: Work, policy: Policy) -> None:
    work.record("policy.activated", {"policy": policy.document(), "version": policy.version})


def activate_policy(work: Work, request: declared.ActivatePolicy) -> Configuration:
    if request.policy.version != configuration.active_policy(work.session).version:
        record_policy(work, request.policy)
    return current(work)


def set_account(work: Work, request: declared.SetAccount) -> Configuration:
    known = {account.name: account for account in current(work).accounts}.get(request.name)
    before = known or Account(request.name, UNKNOWN, "UTC")
    after = Account(request.name, request.currency or before.currency, request.timezone or before.timezone)
    if after != known:
        work.record(
            "account.set", {"name": after.name, "currency": after.currency, "timezone": after.timezone}
        )
    return current(work)


def set_alias(work: Work, request: declared.SetAlias) -> Configuration:
    aliases = configuration.aliases(work.session)
    symbol, target = canonical_symbol(request.symbol), None
    if request.target is not None:
        target = canonical_symbol(request.target)
        target = aliases.get(target, target)
        if target == symbol:
            raise InputError(f"{request.symbol} and {request.target} already share one memory")
        if symbol in aliases.values():
            raise InputError(f"other symbols are aliases of {symbol}; make {target} an alias of it instead")
    elif symbol not in aliases:
        raise NotFoundError(f"{request.symbol} is not an alias; see `tradelore alias list`")
    if aliases.get(symbol) != target:
        work.record("alias.set", {"symbol": symbol, "target": target})
    return current(work)


HANDLERS = {
    declared.QUERY_CONFIGURATION: current,
    declared.ACTIVATE_POLICY: activate_policy,
    declared.SET_ACCOUNT: set_account,
    declared.SET_ALIAS: set_alias,
}
