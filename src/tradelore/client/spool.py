"""Outcomes that wait on disk for the server: a folder with one JSON file each, named in order.

A file appears whole or not at all, and no name is used twice. Processes therefore share a spool
without a lock that a stopped one could keep: at worst two deliver the same outcome, which is harmless.
"""

import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

_NAME = re.compile(r"\d{20}-[0-9a-f]{12}\.json")


class Spool:
    """Its methods raise OSError. The folder is created on first write."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.refused = self.folder / "refused"

    def names(self) -> list[str]:
        """Oldest first."""
        try:
            return sorted(filter(_NAME.fullmatch, os.listdir(self.folder)))  # noqa: PTH208 - Runs before each call.
        except (FileNotFoundError, NotADirectoryError):
            return []

    def next_name(self) -> str:
        """Later than every waiting one, even if the clock was set back."""
        last = max((int(name[:20]) for name in self.names()[-1:]), default=0)
        return f"{max(time.time_ns(), last + 1):020d}-{token_hex(6)}.json"

    def write(self, name: str, content: bytes) -> None:
        """On disk when this returns."""
        if not self.folder.is_dir():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _sync(self.folder.parent)
        draft = self.folder / f"{name}.part"
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.folder / name)
        finally:
            draft.unlink(missing_ok=True)
        _sync(self.folder)

    def read(self, name: str) -> bytes | None:
        """None if another process has delivered it."""
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def set_aside(self, name: str, reason: str) -> Path | None:
        """Where it now lies, or None if another process has dealt with it."""
        self.refused.mkdir(exist_ok=True)
        try:
            path = (self.folder / name).replace(self.refused / name)
        except FileNotFoundError:
            return None
        path.with_suffix(".txt").write_text(reason + "\n", encoding="utf-8")
        return path


def _sync(folder: Path) -> None:
    if sys.platform == "win32":
        return
    with suppress(OSError):  # Some file systems cannot sync a folder.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
