"""Files that a command writes: whole or not at all, and never over one of its inputs."""

import os
from collections.abc import Iterable
from contextlib import suppress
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


def write_whole(path: Path, text: str | Iterable[str], *, private: bool = False) -> None:
    """The text may come in pieces. If they stop with an error, an earlier file stays as it was."""
    is_device = path.exists() and not path.is_file()  # Such as /dev/stdout, which must not be replaced.
    target = path if is_device else path.resolve()
    partial = target if is_device else target.with_name(f".{target.name}.{os.getpid()}.partial")
    mode = 0o600 if private else 0o666
    try:
        with open(
            partial, "w", encoding="utf-8", newline="", opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            file.writelines([text] if isinstance(text, str) else text)
            if not is_device:
                file.flush()
                os.fsync(file.fileno())
        if not is_device:
            partial.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    finally:
        if not is_device:
            with suppress(OSError):
                partial.unlink()
