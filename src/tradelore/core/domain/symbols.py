"""The forms under which symbols and signals are matched. Both are kept as written too.

Stored tables are keyed by these forms, so a change here needs a migration.
"""

import re
import unicodedata
from functools import lru_cache

from tradelore.core.domain.values import parse_label, shown

_FIAT = "USD|EUR|GBP|JPY|CHF|AUD|NZD|CAD|SGD|HKD|NOK|SEK|DKK|PLN|CZK|HUF|TRY|ZAR|MXN|CNH|RUB|BRL|INR"
_COMMODITIES = "XAU|XAG|XPT|XPD|XTI|XBR|XNG"
_MONEY = f"{_FIAT}|{_COMMODITIES}|BTC|ETH|LTC|XRP|SOL"
_INDEX = r"[A-Z]{2,}\d{2,4}|USTEC|USOIL|UKOIL|USOUSD|UKOUSD|NASDAQ|SILVER"
_ACCOUNT_TYPES = "CASH|SPOT|PERP|SWAP|PRO|RAW|ECN|STP|STD|VIP|MICRO|MINI|CENT"
# A short suffix is a broker's account type on a pair or an index, but a share class on a stock (BRK.B),
# and a T or a C after USD may make a stablecoin.
_SUFFIXES = (
    re.compile(rf"(.+)[._-](?:{_ACCOUNT_TYPES})"),
    re.compile(rf"((?:{_FIAT}|{_COMMODITIES})(?:{_FIAT}))(?:[A-SU-Z]|SB)"),
    re.compile(rf"((?:{_MONEY}){{2}})(?:{_ACCOUNT_TYPES}|[MZIXFRSB]|SB)"),
    re.compile(rf"([A-Z0-9]{{3,}}USD[TC]?)(?:{_ACCOUNT_TYPES}|M)"),
    re.compile(
        rf"([A-Z0-9/_-]{{2,}}(?:{_FIAT}|USDT|USDC)|(?:{_MONEY}){{2}})[._-](?!(?:{_MONEY}|DAI|BNB)$)[A-Z]{{1,3}}"
    ),
    re.compile(rf"({_INDEX})(?:[._-][A-Z]{{1,3}}|M|{_ACCOUNT_TYPES})"),
)
_SETTLEMENT = re.compile(r"([^:/]+/[^:/]+):[A-Z0-9]+(-.+)?")
_VENUE_PREFIX = re.compile(r"[A-Z_]{2,}:([^:]+)")


@lru_cache(maxsize=65_536)
def canonical_symbol(symbol: str) -> str:
    """`btc/usdt`, `BTCUSDT`, `BTC/USDT:USDT` and `BINANCE:BTCUSDT.P` all give `BTCUSDT`."""
    name = unicodedata.normalize("NFKC", symbol).upper().strip(" +#!._-")
    if settled := _SETTLEMENT.fullmatch(name):
        name = settled[1] + (settled[2] or "")  # An expiry or strike names another instrument.
    elif prefixed := _VENUE_PREFIX.fullmatch(name):
        name = prefixed[1]
    for suffix in _SUFFIXES:
        if bare := suffix.fullmatch(name):
            name = bare[1]
            break
    name = "".join(character for character in name if character.isalnum())
    return "BTC" + name[3:] if name.startswith(("XBTUSD", "XBTEUR")) else name


@lru_cache(maxsize=4096)
def canonical_signal(signal: str) -> str:
    return unicodedata.normalize("NFC", signal.casefold())


def parse_symbol(value: object) -> str:
    symbol = parse_label(value)
    if not canonical_symbol(symbol):
        raise ValueError(f"{shown(symbol)} has no letter or digit; write a symbol like BTC/USDT")
    return symbol
