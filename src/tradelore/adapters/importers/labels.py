"""Tags and comments, which their authors did not write to be signals."""

import unicodedata

from tradelore.core.domain.values import MAX_LABEL_CHARACTERS, shown


def signal_from(value: object) -> str | None:
    """One printable line within the length of a label; None if nothing is left."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"{shown(value)} is not text; export the file again")
    text = unicodedata.normalize("NFC", str(value))
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(text.split())[:MAX_LABEL_CHARACTERS].rstrip() or None
