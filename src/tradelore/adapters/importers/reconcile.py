"""Compares what was read with the total that a report prints."""

from decimal import Decimal

from tradelore.adapters.importers.reading.source import Source
from tradelore.core.domain.history import Check


def reconcile(source: Source, subject: str, found: Decimal, printed: Decimal, tolerance: Decimal) -> None:
    """`subject` begins a sentence, such as "The positions"."""
    agrees = abs(found - printed) <= tolerance
    source.remarks.checks.append(Check(subject=subject, found=found, printed=printed, agrees=agrees))
    if not agrees:
        source.warn(
            f"{subject} add up to {_plain(found)}, but the file prints a net profit of {_plain(printed)}; "
            "check that no row was removed or changed, and that no cost was booked apart from its trade."
        )


def _plain(amount: Decimal) -> str:
    return f"{amount:.8f}".rstrip("0").rstrip(".")
