"""Files that a command writes: whole or not at all, and never over one of its inputs."""

import os
from collections.abc import Iterable
from pathlib import Path

from tradelore.core.domain.errors import InputError


def check_outputs(outputs: Iterable[Path | None], keep: Iterable[object]) -> None:
    """Refuse before the work is done, not after."""
    taken = {path.resolve() for path in keep if isinstance(path, Path)}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(
                f"{path}: would overwrite an input, the book or another output; choose another name"
            )
        if path.is_dir():
            raise InputError(f"{path}: is a folder; name a file in it")
        if not path.absolute().parent.is_dir():
            raise InputError(f"{path}: its folder does not exist; create it first")
        taken.add(path.resolve())


def write_whole(path: Path, text: str) -> None:
    is_device = path.exists() and not path.is_file()  # Such as /dev/stdout, which must not be replaced.
    target = path if is_device else path.resolve()
    partial = target if is_device else target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        partial.write_text(text, encoding="utf-8", newline="")
        if not is_device:
            partial.replace(target)
    except OSError as error:
        if not is_device and partial.exists():
            partial.unlink()
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
