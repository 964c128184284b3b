"""Which files an agent may have a tool read."""

import os
from pathlib import Path

from tradelore.core.domain.errors import InputError


def own_file(name: str) -> Path:
    """For an agent that runs this process, and could read the file anyway."""
    if not name.strip() or "\0" in name:
        raise InputError("file_path: must be a path")
    return Path(os.path.expanduser(name))  # noqa: PTH111 - Path's own raises on an unknown user.


def file_within(folder: Path | None, name: str) -> Path:
    """For a caller over a network. The refusal is the same whether or not the file exists."""
    if folder is None:
        raise InputError(
            "file_path: this server reads no files; its operator can name a folder in "
            "TRADELORE_RESEARCH_FOLDER"
        )
    try:
        root = folder.resolve(strict=True)
        path = (root / name).resolve(strict=True)
        if path.is_relative_to(root) and path.is_file() and os.access(path, os.R_OK):
            return path
    except (OSError, RuntimeError, ValueError):
        pass
    raise InputError("file_path: is not a file in the server's research folder; give a path within it")
