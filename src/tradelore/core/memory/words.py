"""Which episodes use which words, for comparing a described market with remembered ones."""

import re
import unicodedata
from array import array
from collections.abc import Iterable
from functools import lru_cache
from math import log

import numpy as np

from tradelore.core.memory.episodes import Floats, Mask

MAX_QUERY_WORDS = 32

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_FILLERS = frozenset(_WORD.findall("a an and are as at be by for i in is it of on or the to was with"))


@lru_cache(maxsize=1024)
def words_of(text: str) -> tuple[str, ...]:
    """Each once, in order, without case or an English plural. Chinese and Japanese go by character."""
    found = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    singular = (word[:-1] if len(word) > 3 and word[-1] == "s" != word[-2] else word for word in found)
    return tuple(dict.fromkeys(word for word in singular if word not in _FILLERS))


class WordIndex:
    def __init__(self) -> None:
        self.rows = 0
        self._uses: dict[str, array[int]] = {}
        """Pairs of a row and the time from which it has the word, in the order of rows."""

    def append(self, texts: Iterable[tuple[str, int]]) -> None:
        """Add the next row. Its texts come oldest first, each with the time at which it was written."""
        seen: set[str] = set()
        for text, written_at in texts:
            for word in words_of(text):
                if word not in seen:
                    seen.add(word)
                    uses = self._uses.get(word) or self._uses.setdefault(word, array("q"))
                    uses.extend((self.rows, written_at))
        self.rows += 1

    def truncate(self, rows: int) -> None:
        if rows < self.rows:
            self.rows = rows
            for uses in self._uses.values():
                while uses and uses[-2] >= rows:
                    del uses[-2:]

    def shares(self, text: str, candidates: Mask, as_of: int) -> Floats | None:
        """For each row, its share of the text's words. Rare words weigh more; unused ones weigh nothing."""
        shares, total, count = np.zeros(len(candidates)), 0.0, np.count_nonzero(candidates)
        for word in words_of(text)[:MAX_QUERY_WORDS]:
            rows, times = np.frombuffer(self._uses.get(word) or b"", np.int64).reshape(-1, 2).T
            has_it = np.zeros(len(candidates), np.bool_)
            has_it[rows[(rows < len(candidates)) & (times <= as_of)]] = True
            if users := np.count_nonzero(has_it & candidates):
                weight = log(1 + count / users)
                shares += weight * has_it
                total += weight
        return shares / total if total else None
