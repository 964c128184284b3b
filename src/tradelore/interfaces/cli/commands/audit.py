"""`verify` and `rebuild`."""

from typing import TYPE_CHECKING

import typer

from tradelore.core.domain.wording import count
from tradelore.interfaces.cli.run import NO, Run, command, progress_bars
from tradelore.service import audit

if TYPE_CHECKING:
    from tradelore.interfaces.cli.listing import Listing


@command
def verify(run: Run) -> None:
    """Check the log's hashes, recompute every verdict, and compare the tables with the log.

    Exits with 1 if anything is wrong.
    """
    with progress_bars() as bar:
        result = audit.verify(run.book, bar("Verifying"))
    run.show(result, _show)
    if not result.ok:
        raise typer.Exit(NO)


@command
def rebuild(run: Run) -> None:
    """Make the tables anew from the log. Other writers wait meanwhile, and entries are blocked."""
    with progress_bars() as bar:
        events = audit.rebuild(run.book, bar("Rebuilding"))
    run.show(
        {"events": events}, lambda out, _: out.line(f"Rebuilt the tables from {count(events, 'event')}.")
    )


def _show(out: "Listing", result: audit.Verification) -> None:
    if result.ok:
        checked = f"{count(result.events, 'event')}, {count(result.verdicts, 'verdict')} recomputed"
        out.line(f"The book is sound: {checked}, and the tables match the log.", "bold green")
        out.line(f"Root: {result.root}")
        return
    out.line("The book fails verification.", "bold red")
    out.bullets(result.problems)
    out.line(
        "The log is sound, so `tradelore rebuild` mends this." if result.root else "Restore it from a backup."
    )
