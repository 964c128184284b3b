"""Texts as passages, and passages as terms. The databases only stem a term, and never parse a query."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

PASSAGE_CHARACTERS = 800
"""About as much as the embedding model was trained to read."""

_TERM_CHARACTERS = 64
_PASSAGE = re.compile(
    rf"(?s).{{1,{PASSAGE_CHARACTERS}}}(?:\Z|(?<=[\s\u3001\u3002\uff01\uff0c\uff1f]))|.{{{PASSAGE_CHARACTERS}}}"
)
# Thai, kana, Chinese characters and Hangul, in which a space does not end each word.
_UNSPACED = "\u0e01-\u0e4e\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
_INDIC_SIGNS = "\u0900-\u0963\u0970-\u0dff"
_RUN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC_SIGNS}])+)")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Short, because a trader means up, down, above, below, over, out and not.
_FILLERS = frozenset(
    re.findall(
        r"\w+",
        "a about an and are as at be been by did do does for from had has have how i in is it its me my of "
        "on or s t that the there this to was we were what when where which why with",
    )
)


def passages_of(text: str) -> list[str]:
    return [passage for piece in _PASSAGE.findall(text) if (passage := piece.strip())]


def terms_of(passage: str) -> list[str]:
    """A run without spaces is found by each character, and by each pair of neighbours."""
    terms: list[str] = []
    for run, word in _runs(passage):
        terms += [*run, *_pairs(run)] if run else [word]
    return terms


def terms_sought(query: str) -> list[str]:
    """Each once. Fillers count only in a query that has nothing else."""
    terms = dict.fromkeys(term for run, word in _runs(query) for term in _pairs(run) or [run or word])
    return [term for term in terms if term not in _FILLERS] or list(terms)


def _runs(text: str) -> Iterator[tuple[str, str]]:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    return ((run, word[:_TERM_CHARACTERS]) for run, word in _RUN.findall(text.lower()))


def _pairs(run: str) -> list[str]:
    return [one + next for one, next in pairwise(run)]
