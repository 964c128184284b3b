"""What people write in a journal's cells."""

import re
import unicodedata
from typing import Literal, TypeVar

from tradelore.core.domain.values import Side, shown

T = TypeVar("T")
State = Literal["open", "closed", "void"]

_WORD = re.compile(r"[^\W_]+")
_BLANKS = frozenset(("", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "n/a", "na", "none", "null", "nan", "nat"))


def word_key(text: str) -> str:
    """Without case, accents, spaces and punctuation. A percent sign changes the meaning, so it stays."""
    plain = unicodedata.normalize("NFKD", text).casefold().replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
    return "".join(character for character in plain if character.isalnum() or character == "%")


def _words(groups: dict[T, str]) -> dict[str, T]:
    return {word_key(word): meaning for meaning, words in groups.items() for word in words.split(",")}


_SIDES: dict[str, Side] = _words(
    {
        "long": """long, buy, b, l, compra, c, largo, comprado, kauf, kaufen, achat, acquisto, покупка, лонг,
            aliş, kupno, 多, 做多, 买入, 買入, 買い, 買, ロング, 매수, 롱""",
        "short": """short, sell, s, venta, venda, v, corto, vendido, verkauf, verkaufen, vente, vendita,
            продажа, шорт, satiş, sprzedaż, 空, 做空, 卖出, 賣出, 売り, 売, ショート, 매도, 숏""",
    }
)
_ORDER_KINDS = ("limit", "stop", "market")
_SIGNS = _words(
    {
        1: """win, won, winner, w, profit, gain, tp, tp hit, hit tp, take profit, target, target hit, ganada,
            ganancia, ganho, lucro, gewinn, gagné, gagnant, vinto, прибыль, тейк, kâr, zysk, 盈利,
            盈, 勝ち""",
        -1: """loss, lost, lose, loser, l, sl, sl hit, hit sl, stop, stop loss, stop hit, stopped,
            stopped out, perdida, perda, prejuízo, verlust, perdu, perte, perdant, perso, убыток, стоп, zarar,
            strata, 亏损, 亏, 負け""",
        0: "be, break even, even, scratch, empate, безубыток",
    }
)
_STATES: dict[str, State] = _words(
    {
        "open": """open, opened, active, running, ongoing, in progress, holding, abierta, abierto, aberta,
            aberto, offen, ouvert, ouverte, en cours, aperta, aperto, открыта, açik, otwarta, 持仓, 持仓中""",
        "closed": """closed, close, done, complete, completed, exited, cerrada, cerrado, fechada, fechado,
            geschlossen, fermé, fermée, clôturé, chiusa, chiuso, закрыта, kapali, zamknięta, 已平仓""",
        "void": """cancelled, canceled, pending, planned, missed, skipped, rejected, expired, idea, no trade,
            not taken, not triggered, cancelada, cancelado, pendiente, pendente, storniert, geplant, annulé,
            annullata, отменена, iptal, 已取消""",
    }
)
_CASH = _words(
    {
        True: """balance, credit, deposit, withdrawal, withdraw, transfer, bonus, dividend, interest,
            depósito, retiro, saque, einzahlung, auszahlung, dépôt, retrait, баланс, пополнение, вывод"""
    }
)


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


def side_of(cell: str) -> Side | None:
    """`SELL/SHORT` and `buy limit` have one. `Close long` and `sell to close` are fills, and have none."""
    words = [word for word in map(word_key, _WORD.findall(cell)) if word not in _ORDER_KINDS]
    sides = set(map(_SIDES.get, words))
    return sides.pop() if len(sides) == 1 else None


def read_side(cell: str) -> Side:
    if side := side_of(cell):
        return side
    raise ValueError(f"{shown(cell)} is not the side of a trade; write long or short")


def side_and_symbol(cell: str) -> tuple[Side, str] | None:
    """From one cell, such as `Buy EURUSD` or `BTCUSDT long`."""
    words = cell.split()
    if len(words) > 1:
        for word, rest in ((words[0], words[1:]), (words[-1], words[:-1])):
            # After a symbol, one letter is a share class or a call.
            if (word is words[0] or len(word) > 1) and (side := side_of(word)):
                return side, " ".join(rest)
    return None


def sign_of(cell: str) -> int | None:
    return _SIGNS.get(word_key(cell))


def state_of(cell: str) -> State | None:
    return _STATES.get(word_key(cell))


def is_cash(cell: str) -> bool:
    return word_key(cell) in _CASH
