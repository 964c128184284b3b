"""The `tradelore` command."""

import io
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from tradelore.interfaces.cli.commands import (
    ab,
    agent,
    audit,
    beliefs,
    candles,
    configuration,
    copies,
    corrections,
    doctor,
    gate,
    graph,
    imports,
    lattice,
    limits,
    loop,
    mcp,
    memory,
    mirrors,
    plans,
    policy,
    research,
    reviews,
    scorecard,
    seals,
    search,
    serve,
    signals,
    sync,
    tokens,
    trades,
    webhook,
    whatif,
)
from tradelore.interfaces.cli.run import BAD_INPUT, AsJson, Db, EnvFile, Flags, fail

app = typer.Typer(
    help="Memory for trading bots and agents: a tamper-evident book, and a gate on the next entry.",
    epilog="Start with `tradelore demo`, then `tradelore whatif YOUR_HISTORY --html report.html`.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)

_PANELS: dict[str, dict[str, Callable[..., None]]] = {
    "Learn from a history": {
        "demo": whatif.demo,
        "whatif": whatif.whatif,
        "import": imports.import_files,
        "sync": sync.app,
        "imports": imports.app,
    },
    "Ask the gate": {
        "gate": gate.gate,
        "assess": agent.assess,
        "size": agent.size,
        "verdicts": gate.verdicts,
    },
    "Ask memory": {
        "recall": memory.recall,
        "search": search.search,
        "graph": graph.app,
        "beliefs": beliefs.beliefs,
        "behaviour": beliefs.behaviour,
        "lattice": lattice.app,
    },
    "Reflect and plan": {
        "brief": reviews.brief,
        "review": reviews.review,
        "reflections": memory.reflections,
        "reflect": memory.reflect,
        "plan": plans.app,
        "agent": agent.app,
    },
    "Read the book": {
        "stats": trades.stats,
        "trades": trades.trades,
        "trade": trades.app,
        "candles": candles.candles,
    },
    "Run live": {
        "serve": serve.serve,
        "mcp": mcp.mcp,
        "status": limits.status,
        "halt": limits.halt,
        "resume": limits.resume,
        "token": tokens.app,
        "webhook": webhook.webhook,
    },
    "Run the decision loop": {
        "run": loop.run_loop,
        "runs": loop.runs,
        "signals": signals.signals,
        "approvals": signals.approvals,
        "approve": signals.approve,
        "reject": signals.reject,
    },
    "Measure the gate": {"scorecard": scorecard.scorecard, "coverage": scorecard.coverage, "ab": ab.ab},
    "Research": {"research": research.app},
    "Configure": {
        "policy": policy.app,
        "account": configuration.account,
        "alias": configuration.alias,
    },
    "Audit": {
        "checkpoint": seals.checkpoint,
        "prove": seals.prove,
        "key": seals.key,
        "redact": seals.redact,
        "corrections": corrections.corrections,
    },
    "Copy": {
        "export": copies.export,
        "load": copies.load,
        "backup": copies.backup,
        "restore": copies.restore,
        "move": copies.move,
        "mirrors": mirrors.app,
    },
    "Check": {"doctor": doctor.doctor, "verify": audit.verify, "rebuild": audit.rebuild},
}
for _panel, _commands in _PANELS.items():
    for _name, _command in _commands.items():
        if isinstance(_command, typer.Typer):
            app.add_typer(_command, name=_name, rich_help_panel=_panel, no_args_is_help=True)
        else:
            app.command(_name, rich_help_panel=_panel)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(doctor.version())
        raise typer.Exit


@app.callback()
def _before(
    context: typer.Context,
    db: Db = None,
    env_file: EnvFile = None,
    as_json: AsJson = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    context.obj = Flags(db, env_file, as_json)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    as_json = "--json" in sys.argv
    try:
        try:
            # Left to itself, Typer reports a wrong flag on standard error alone.
            raise SystemExit(app(prog_name="tradelore", standalone_mode=not as_json) or 0)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python flushes again as it exits.
        raise SystemExit(BAD_INPUT) from None
    except Exception as error:  # noqa: BLE001 - Python's own exit code, 1, would read as a block.
        if usage_error := getattr(error, "format_message", None):
            fail(usage_error(), as_json=as_json)
        fail(
            f"unexpected {type(error).__name__}: {error}. `tradelore verify` checks the book", as_json=as_json
        )
