"""What every `sync` shares: its flags, its interval, and what a failure means."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from tradelore.core.domain.errors import InputError, TradeloreError
from tradelore.interfaces.cli.commands.imports import outcome_in_words, report
from tradelore.interfaces.cli.options import option
from tradelore.interfaces.cli.run import Run, warn
from tradelore.interfaces.cli.stopping import stopping

if TYPE_CHECKING:
    from tradelore.service.imports.histories import Imported
    from tradelore.service.imports.sync import Fetch

Account = Annotated[str | None, option("File the trades under this account.", "NAME")]
Since = Annotated[str | None, option("Read from then on, whatever was read before.", "TIME")]
Every = Annotated[
    float | None,
    typer.Option(min=1, max=86_400, metavar="SECONDS", help="Go on until stopped.", show_default=False),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what it would do, and write nothing.")]

_LONGEST_WAIT_SECONDS = 900


@dataclass(slots=True)
class _Totals:
    rounds: int = 0
    failures: int = 0
    added: int = 0
    updated: int = 0
    fills: int = 0


def keep_in_sync(run: Run, fetch: "Fetch", every: float | None, dry_run: bool) -> None:
    from tradelore.service.imports.sync import sync_once

    def once() -> "Imported":
        with _without_secrets(run.settings.broker_secrets):
            return sync_once(run.book, fetch, dry_run=dry_run)

    if every is None:
        report(run, once())
        return
    if dry_run:
        raise InputError("--dry-run shows one round; leave out --every")
    with stopping() as stopped:
        totals = _repeat(once, every, stopped)
    run.show(totals, lambda out, _: out.line(f"Stopped after {totals.rounds:,} rounds."))


def _repeat(once: Callable[[], "Imported"], every: float, stopped: threading.Event) -> _Totals:
    """A wrong flag or key ends the first round. After that a failure is only waited out, ever longer."""
    totals, wait, warned = _Totals(), every, set[str]()
    while not stopped.is_set():
        try:
            imported = once()
        except TradeloreError as error:
            if isinstance(error, InputError) and not totals.rounds:
                raise
            totals.failures += 1
            wait = max(every, min(2 * wait, _LONGEST_WAIT_SECONDS))
            _say(f"Failed, and trying again in {wait:g} s: {error}")
        else:
            for warning in (each for each in imported.warnings if each not in warned):
                _say(f"Warning: {warning}")
            if imported.id or not totals.rounds:
                _say(outcome_in_words(imported))
            wait, warned = every, set(imported.warnings)
            totals.rounds += 1
            totals.added += imported.added
            totals.updated += imported.updated
            totals.fills += imported.fills
        stopped.wait(wait)
    return totals


@contextmanager
def _without_secrets(secrets: list[str]) -> Iterator[None]:
    """A broker's library may quote its request in an error."""
    try:
        yield
    except Exception as error:
        said = message = str(error)
        for secret in secrets:
            message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
        if message == said:
            raise
        raise (InputError if isinstance(error, InputError) else TradeloreError)(message) from None


def _say(message: str) -> None:
    warn(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC  {message}")
