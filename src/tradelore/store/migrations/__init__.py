"""Numbered migrations. A book's format version is the number of the last one applied to it."""

from pathlib import Path

from tradelore.core.domain.errors import BookError

FORMAT_VERSION = 1


def scripts_after(version: int) -> list[str]:
    paths = sorted(Path(__file__).parent.glob("[0-9][0-9][0-9][0-9]_*.sql"))
    return [path.read_text(encoding="utf-8") for path in paths if int(path.name[:4]) > version]


def refuse_newer(version: int, book: str) -> None:
    if version > FORMAT_VERSION:
        raise BookError(
            f"{book} was written by a newer Tradelore (format {version}; this one reads up to "
            f"{FORMAT_VERSION}). It was left untouched; upgrade Tradelore to open it"
        )
