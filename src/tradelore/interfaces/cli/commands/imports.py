"""`import`."""

import gc
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.values import parse_zone
from tradelore.core.domain.wording import count
from tradelore.interfaces.cli import options
from tradelore.interfaces.cli.run import Run, command, progress_bars, warn
from tradelore.service.service import Service

if TYPE_CHECKING:
    from tradelore.interfaces.cli.listing import Listing
    from tradelore.service.imports.histories import Imported

_ALLOCATIONS_A_COLLECTION = 100_000
"""Rows make no cycles, and by default the collector would walk every batch several times."""


@command
def import_files(
    run: Run,
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE...", show_default=False)] = None,
    account: Annotated[str | None, options.option("File the trades under this account.", "NAME")] = None,
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    candles: options.Candles = None,
) -> None:
    """Add trade histories to the book: a ledger CSV, freqtrade's files or a MetaTrader 5 report.

    The format is detected by content. All files go in whole or not at all, and nothing goes in twice.
    """
    if not files and not candles:
        raise InputError("name a file to import, such as `tradelore import trades.csv`")
    with progress_bars() as bar:
        imported = read_into(run.book, files or [], candles or [], bar, account, timezone, date_order)
    for warning in imported.warnings:
        warn(f"Warning: {warning}")
    run.show(imported, _show)


def read_into(
    book: Service,
    files: Sequence[Path],
    candles: Sequence[Path],
    bar: Callable[[str], Callable[[float], None]],
    account: str | None,
    timezone: str | None,
    date_order: str | None,
) -> "Imported":
    from tradelore.adapters.importers.candles import read_candles
    from tradelore.adapters.importers.detect import read_history
    from tradelore.service.imports.histories import import_histories

    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    try:
        zone = None if timezone is None else parse_zone(timezone)
    except ValueError as error:
        raise InputError(f"--timezone: {error}") from None
    order = cast(Any, date_order)
    histories = (
        read_history(
            path, account=account, timezone=zone, date_order=order, progress=bar(f"Reading {path.name}")
        )
        for path in files
    )
    series = [each for path in candles for each in read_candles(path)]
    return import_histories(book, histories, series, bar("Writing the book"))


def _show(out: "Listing", imported: "Imported") -> None:
    for file in imported.files:
        out.line(f"{file.name}: {file.format}, {count(file.trades, 'trade')}")
    parts = [f"Added {count(imported.added, 'trade')}"]
    if imported.candles:
        parts[0] += f" and {count(imported.candles, 'candle')}"
    if imported.plans:
        parts[0] += f" and {count(imported.plans, 'plan')}"
    if imported.updated:
        parts.append(f"updated {count(imported.updated, 'trade')}")
    if imported.duplicates:
        parts.append(f"skipped {count(imported.duplicates, 'duplicate')}")
    out.line(f"{', '.join(parts)}.", "bold")
