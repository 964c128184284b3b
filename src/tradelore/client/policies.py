"""A policy from the name of a preset or from a TOML file."""

from os import PathLike, fspath
from pathlib import Path

from tradelore.client.files import read_small_text
from tradelore.core.domain.errors import InputError
from tradelore.core.gate.policy import PRESET_NAMES, Policy, policy_from_toml, preset


def load_policy(name_or_file: str | PathLike[str]) -> Policy:
    given = fspath(name_or_file)
    if given in PRESET_NAMES:
        return preset(given)
    path = Path(given)
    if not path.suffix and not path.exists():
        raise InputError(
            f"{given!r} is neither a file nor a policy; the policies are {', '.join(PRESET_NAMES)}"
        )
    return policy_from_toml(read_small_text(path), name=path.stem, source=given)
