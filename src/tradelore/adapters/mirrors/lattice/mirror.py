"""The book's signals and analyses as crystals in Upstash Redis."""

from typing import Any

from tradelore.adapters.settings import Settings
from tradelore.service.mirrors.following import Mirror

LatticeMirror = Mirror[Any]


def lattice_mirror(settings: Settings) -> LatticeMirror | None:
    return None
