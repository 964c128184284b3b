"""Long and short, entry and exit, in the languages that the platforms are shown in."""

import re
import unicodedata
from functools import lru_cache

from tradelore.core.domain.values import Side, shown

_LONG = re.compile("long|larg|lung|compra|длинн|лонг|uzun|dług|多|ロング|買い|매수|롱")
_SHORT = re.compile("short|cort|curt|court|kurz|vend|коротк|шорт|k[ıi]sa|krótk|空|ショート|売り|매도|숏")  # noqa: RUF001
_ENTRY = re.compile("entr|einstieg|ingress|вход|giri|wejś|[进進入][场場]|[开開][仓倉]|エントリー|진입|masuk")
_EXIT = re.compile(
    "exit|ausstieg|salida|cierre|sa[íi]da|sortie|uscita|выход|ç[ıi]k|wyjś|出[场場]|平[仓倉]|決済|グジット|청산|keluar"  # noqa: RUF001
)
_OPEN = re.compile(
    r"open|offen|abiert[oa]|abert(?:[oa]|ura)|ouverte?|apert[oa]|открыт\w*|aç[ıi]k|otwart[ae]"  # noqa: RUF001
    "|未平[仓倉]|持[仓倉]中?|[开開][盘盤][价價]?|未決済|オープン|오픈|미청산"
)
_IN_ENGLISH = "switch the platform to English and export again"


@lru_cache(maxsize=256)
def side_in(cell: str) -> Side:
    is_long, is_short = (bool(words.search(_folded(cell))) for words in (_LONG, _SHORT))
    if is_long == is_short:
        raise ValueError(f"{shown(cell)} says neither long nor short; {_IN_ENGLISH}")
    return "long" if is_long else "short"


@lru_cache(maxsize=256)
def is_entry(cell: str) -> bool:
    enters, exits = (bool(words.search(_folded(cell))) for words in (_ENTRY, _EXIT))
    if enters == exits:
        raise ValueError(f"{shown(cell)} says neither entry nor exit; {_IN_ENGLISH}")
    return enters


def says_open(cell: str) -> bool:
    return bool(_OPEN.fullmatch(_folded(cell)))


def _folded(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).casefold()
