"""Lets a model word a summary without its seeing or supplying a figure.

It writes around placeholders, and each is then replaced by one of our own clauses.
"""

import re
from collections.abc import Sequence

from tradelore.core.memory.summaries import Point, capitalised

MAX_CHARACTERS = 800

INSTRUCTIONS = (
    "Write a trader's summary as a short paragraph of plain English. You are given placeholders in braces. "
    "Each will be replaced by a whole clause that holds its own figures, so put it where a full sentence "
    "could stand. Use every placeholder exactly once. Add only a few linking words. Add no fact, forecast or "
    "advice. Write no digit, and no word for a number or an amount, such as one, first, both, half or "
    "percent. Use only letters and ordinary punctuation, with no Markdown. Reply with the paragraph alone."
)

_PLACEHOLDER = re.compile(r"(?<!\S)\{([a-z]+)\}(?=[.,;:!?]?(?: |$))")
_STRAY = re.compile(r"[^A-Za-z .,;:!?'-]|[.:][A-Za-z]")
_UNITS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|"
    "(?:thir|four|for|fif|six|seven|eigh|nine|twen)t(?:een|y|ie)|"
    "hundred|thousand|[a-z]*illion|lakh|crore|dozen|grand"
)
_NUMBER = re.compile(
    rf"(?:{_UNITS})+(?:th|fold)?s?|(?:first|second|third|fif?th|eighth|ninth|twelfth|quarter)s?|"
    r"nil|none|nought|naught|once|twice|thrice|both|single|pair|couple|trio|hal(?:f|ve[ds]?|ving)|"
    r"(?:doub|trip|treb|quadrup|quintup)l(?:e[ds]?|ing)|percent(?:age)?|pct|cents?|bps|pips?"
)
_ROMAN = re.compile("(?!I$)[IVXLCDM]+")
_TYPOGRAPHY = str.maketrans({"\u2018": "'", "\u2019": "'", "\u2013": " - ", "\u2014": " - "})


def prompt(points: Sequence[Point]) -> str:
    return "\n".join(f"{{{point.name}}} states {point.gist}." for point in points)


def filled(reply: str, points: Sequence[Point]) -> str:
    """Raises ValueError, which quotes nothing of the reply but a number word."""
    if len(reply) > MAX_CHARACTERS:
        raise ValueError(f"it is longer than {MAX_CHARACTERS} characters")
    text = " ".join(reply.translate(_TYPOGRAPHY).split())
    clauses = {point.name: point.clause for point in points}
    own = _PLACEHOLDER.sub(" ", text)
    if _STRAY.search(own):
        raise ValueError("it holds a digit, a symbol or a placeholder that does not stand apart")
    for word in re.findall("[A-Za-z]+", own):
        if _NUMBER.fullmatch(word.lower()) or _ROMAN.fullmatch(word):
            raise ValueError(f'it holds the number word "{word}"')
    if sorted(_PLACEHOLDER.findall(text)) != sorted(clauses):
        raise ValueError("it does not use exactly the given placeholders, each of them once")

    def clause(found: re.Match[str]) -> str:
        begins_sentence = text[: found.start()].rstrip()[-1:] in ("", ".", "!", "?")
        return capitalised(clauses[found[1]]) if begins_sentence else clauses[found[1]]

    return _PLACEHOLDER.sub(clause, text) + "." * text.endswith("}")
