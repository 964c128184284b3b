"""Compares what was read with the total that a report prints."""

from decimal import Decimal

from tradelore.adapters.importers.reading.source import Source


def reconcile(source: Source, subject: str, found: Decimal, printed: Decimal, tolerance: Decimal) -> None:
    if abs(found - printed) > tolerance:
        source.warn(
            f"{subject} add up to {_plain(found)}, but the file prints a net profit of {_plain(printed)}; "
            "check that no row was removed or changed, and that no cost was booked apart from its trade."
        )


def _plain(amount: Decimal) -> str:
    return f"{amount:.8f}".rstrip("0").rstrip(".")
