"""What an exchange's own symbol trades, and what it settles in. Symbols are spelled as ccxt spells them."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from tradelore.core.domain.fills import Contract
from tradelore.core.domain.symbols import parse_symbol
from tradelore.core.domain.values import parse_currency, shown

_QUOTES = sorted(
    (
        *("USDT", "USDC", "FDUSD", "BUSD", "TUSD", "RLUSD", "USD1", "USDP", "USDS", "USDE", "USDQ", "USDR"),
        *("DAI", "PAX", "UST", "VAI", "AEUR", "EURI", "BIDR", "IDRT", "BKRW", "BVND", "BRZ", "BTC", "ETH"),
        *("BNB", "SOL", "XRP", "TRX", "DOGE", "DOT", "MNT", "USD", "EUR", "GBP", "AUD", "JPY", "TRY", "BRL"),
        *("ARS", "COP", "MXN", "CZK", "PLN", "RON", "RUB", "UAH", "NGN", "ZAR", "IDR", "AED", "KZT"),
    ),
    key=len,
    reverse=True,
)
# Their last letter and EUR, USD or IDR spell another quote asset: ADAEUR is not AD against AEUR.
_MISLEADING = re.compile(r"(\w+(?<!BTC)(?<!ETH)A)(EUR)|(BNB|ARB|SHIB|DOT|USDT|BAT|GRT|VET)(USD|IDR)")
_SEPARATED = re.compile(r"(\w+?)[/_-](\w+)")
_BINANCE = re.compile(r"(\w+?)(USDT|USDC|BUSD|USD1|USD|BTC)(?:[_ ]?(?:PERP|PERPETUAL|CM)|[_ ]?(\d{6}))?")
_BYBIT = re.compile(r"(\w+?)(?:(USDT|USDC|USD|PERP)([FGHJKMNQUVXZ]\d\d)?|(?=-))(?:-(\d\d?[A-Z]{3}\d\d))?")


class Market(NamedTuple):
    symbol: str
    base: str
    currency: str
    contract: Contract
    multiplier: Decimal = Decimal(1)

    def coin(self, name: str) -> str:
        """Of a fee. A base coin may have a name that no currency has, such as W."""
        return self.base if name.upper() == self.base else parse_currency(name)


def spot(base: str, quote: str) -> Market:
    return Market(parse_symbol(f"{base}/{quote}"), base, parse_currency(quote), "spot")


def linear(base: str, quote: str, expiry: str | None = None) -> Market:
    return Market(_dated(f"{base}/{quote}:{quote}", expiry), base, parse_currency(quote), "linear")


def _inverse(base: str, expiry: str | None, dollars: int) -> Market:
    return Market(
        _dated(f"{base}/USD:{base}", expiry), base, parse_currency(base), "inverse", Decimal(dollars)
    )


def _dated(symbol: str, expiry: str | None) -> str:
    return parse_symbol(f"{symbol}-{expiry}" if expiry else symbol)


@lru_cache(maxsize=4096)
def spot_pair(name: str, quote: str | None = None) -> Market:
    """The coin of a fee says nothing of the pair, so the split goes by the quote asset alone."""
    pair = name.upper()
    if match := _SEPARATED.fullmatch(pair) or (not quote and _MISLEADING.fullmatch(pair)):
        return spot(*filter(None, match.groups()))
    for each in (quote,) if quote else _QUOTES:
        if pair.endswith(each) and pair != each:
            return spot(pair.removesuffix(each), each)
    raise ValueError(f"{shown(name)} ends in no known quote asset; write it like BTC/USDT")


@lru_cache(maxsize=4096)
def binance_future(name: str) -> Market:
    match = _BINANCE.fullmatch(name.upper().replace("/", ""))
    if match is None:
        raise ValueError(f"{shown(name)} is not a Binance contract; write one like BTCUSDT or BTCUSD_PERP")
    base, quote, expiry = match.groups()
    if (base, quote) == ("BN", "BUSD"):
        base, quote = "BNB", "USD"
    if name.upper().endswith("USD") and quote == "USD":
        raise ValueError(f"{shown(name)} is not a Binance contract; a COIN-M one is like BTCUSD_PERP")
    if quote == "USD":
        return _inverse(base, expiry, 100 if base == "BTC" else 10)
    return linear(base, quote, expiry)


@lru_cache(maxsize=4096)
def bybit_future(name: str) -> Market:
    match = _BYBIT.fullmatch(name.upper())
    if match is None:
        raise ValueError(f"{shown(name)} is not a Bybit perpetual or future; options are not read")
    base, quote, month, day = match.groups()
    if quote == "USD":
        return _inverse(base, month or day, 1)
    return linear(base, "USDT" if quote == "USDT" else "USDC", month or day)
