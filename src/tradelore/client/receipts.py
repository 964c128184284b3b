"""Receipts: a line for each verdict, kept by the client, which `verify --receipts` holds the book to."""

import logging
import re
from pathlib import Path

from tradelore.core.domain.errors import InputError

_RECEIPT = re.compile(r"v[1-9][0-9]{0,17}:[0-9a-f]{64}")
_MAX_LINE_BYTES = 100

_log = logging.getLogger("tradelore")


def keep_receipt(path: Path, receipt: str) -> None:
    """One short append, so that processes can share the file. A failure refuses nothing."""
    try:
        with path.open("ab", buffering=0) as file:
            file.write(f"{receipt}\n".encode())
    except OSError as error:
        _log.warning("The receipt %s was not kept in %s: %s", receipt, path, error.strerror)


def read_receipts(path: Path) -> list[str]:
    receipts = []
    try:
        with path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE_BYTES), b""), 1):
                receipt = line.decode("utf-8-sig", "replace").strip()
                if receipt and not _RECEIPT.fullmatch(receipt):
                    raise InputError(f"{path}, line {number}: is not a receipt, which looks like v12:3fa9...")
                receipts += [receipt] if receipt else []
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if not receipts:
        raise InputError(f"{path}: holds no receipts")
    return receipts
