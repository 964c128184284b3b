"""`policy`, `account` and `alias`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tradelore.client.policies import load_policy
from tradelore.core.gate.policy import Policy
from tradelore.core.operations.configuration import (
    ACTIVATE_POLICY,
    QUERY_CONFIGURATION,
    SET_ACCOUNT,
    SET_ALIAS,
    Account,
)
from tradelore.interfaces.cli.options import option
from tradelore.interfaces.cli.run import Run, command, print_json

if TYPE_CHECKING:
    from tradelore.interfaces.cli.listing import Listing

policy = typer.Typer(help="Show or change the rules that the gate applies.")
account = typer.Typer(help="Set an account's currency and time zone.")
alias = typer.Typer(help="Let two spellings of a symbol share one memory.")

_POLICY_HELP = "`default`, `loss-count` or a TOML file."


@policy.command("show")
@command
def show_policy(
    run: Run, name: Annotated[str | None, typer.Argument(metavar="[POLICY]", help=_POLICY_HELP)] = None
) -> None:
    """Print the policy in force, or another, as TOML that you can save and edit."""
    import tomli_w

    shown = load_policy(name) if name else run.call(QUERY_CONFIGURATION).policy
    document = shown.document()
    if run.as_json:
        print_json({**document, "version": shown.version})
    else:
        del document["name"]  # A saved copy takes its file's name.
        print(f"# Policy {shown.name}, version {shown.version}\n\n{tomli_w.dumps(document)}", end="")


@policy.command("activate")
@command
def activate_policy(
    run: Run, name: Annotated[str, typer.Argument(metavar="POLICY", help=_POLICY_HELP)]
) -> None:
    """Make the gate apply a policy from now on. Try it first with `whatif --policy`."""
    active = run.call(ACTIVATE_POLICY, policy=load_policy(name)).policy
    run.show(
        _named(active),
        lambda out, _: out.line(f"Policy {active.name}, version {active.version}, is in force."),
    )


@account.command("list")
@command
def list_accounts(run: Run) -> None:
    """List the accounts that have settings. `stats` lists all that have trades."""
    run.show(run.call(QUERY_CONFIGURATION).accounts, _show_accounts)


@account.command("set")
@command
def set_account(
    run: Run,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    currency: Annotated[str | None, option("For later intents and trades that name none.", "CODE")] = None,
    timezone: Annotated[str | None, option("Where its day starts, such as Europe/Athens.", "ZONE")] = None,
) -> None:
    """Set an account's currency or time zone."""
    run.show(run.call(SET_ACCOUNT, name=name, currency=currency, timezone=timezone).accounts, _show_accounts)


@alias.command("list")
@command
def list_aliases(run: Run) -> None:
    """List the aliases."""
    run.show(run.call(QUERY_CONFIGURATION).aliases, _show_aliases)


@alias.command("add")
@command
def add_alias(run: Run, symbol: str, target: str) -> None:
    """Let SYMBOL share the memory of TARGET, as in `tradelore alias add GOLD XAUUSD`."""
    run.show(run.call(SET_ALIAS, symbol=symbol, target=target or " ").aliases, _show_aliases)


@alias.command("remove")
@command
def remove_alias(run: Run, symbol: str) -> None:
    """Give SYMBOL its own memory again."""
    run.show(run.call(SET_ALIAS, symbol=symbol).aliases, _show_aliases)


def _named(active: Policy) -> dict[str, str]:
    return {"name": active.name, "version": active.version}


def _show_accounts(out: "Listing", accounts: tuple[Account, ...]) -> None:
    if accounts:
        out.records(
            ("Account", "Currency", "Time zone"),
            [(each.name, each.currency, each.timezone) for each in accounts],
        )
    else:
        out.line("No account has settings. `tradelore account set NAME --currency USD` gives it some.")


def _show_aliases(out: "Listing", aliases: dict[str, str]) -> None:
    if aliases:
        out.records(("Symbol", "Shares the memory of"), list(aliases.items()))
    else:
        out.line("No aliases.")
