"""Currency signs and codes in money cells, such as ($50.00), 12,5 € and 10 USDT."""

import re

# What each sign can stand for, the likeliest first.
_SIGNS = {
    sign: tuple(codes.split())
    for sign, codes in {
        "$": "USD USDT USDC BUSD FDUSD DAI CAD AUD NZD SGD HKD TWD MXN ARS CLP COP BRL",
        "US$": "USD", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD", "HK$": "HKD",
        "S$": "SGD", "R$": "BRL", "MX$": "MXN", "NT$": "TWD", "€": "EUR", "£": "GBP", "¥": "JPY CNY CNH",
        "円": "JPY", "元": "CNY CNH TWD", "₹": "INR", "Rs": "INR PKR LKR", "Rs.": "INR PKR LKR", "₽": "RUB",
        "₩": "KRW", "₺": "TRY", "₴": "UAH", "₪": "ILS", "₫": "VND", "₱": "PHP", "₦": "NGN", "฿": "THB",
        "₿": "BTC", "zł": "PLN", "Kč": "CZK", "kr": "SEK NOK DKK", "kr.": "DKK SEK NOK", "Rp": "IDR",
    }.items()
}  # fmt: skip
_COMMON_CODES = frozenset(
    (
        *(code for codes in _SIGNS.values() for code in codes),
        *("CHF", "ZAR", "HUF", "RON", "AED", "MYR", "ETH"),
    )
)
# Units in which traders also write results, and magnitudes. Neither is money.
_NO_MONEY = "PIPS?|PTS?|POINTS?|TICKS?|LOTS?|PCT|BPS|MIO|MLN|MIL|NAN|INF"
_UNIT = "|".join(map(re.escape, sorted(_SIGNS, key=len, reverse=True))) + rf"|(?!{_NO_MONEY})[A-Z]{{3,10}}"
_DIGITS = r"[\d.,](?:[\d.,' ]*[\d.,])?(?:[eE][+-]?\d+)?"
_BEFORE = re.compile(rf"(?P<start>[(+-]?) ?(?P<unit>{_UNIT}) ?(?P<rest>[(+-]? ?{_DIGITS} ?[)-]?)")
_AFTER = re.compile(rf"(?P<start>[(+-]? ?{_DIGITS}[)-]?) ?(?P<unit>{_UNIT})(?P<rest>[)-]?)")


def split_unit(text: str) -> tuple[str, str | None]:
    """The number, and the currency sign or code that was beside it."""
    match = _BEFORE.fullmatch(text) or _AFTER.fullmatch(text)
    return (match["start"] + match["rest"], match["unit"]) if match else (text, None)


def codes_of(unit: str) -> tuple[str, ...]:
    """The currencies that a sign or code can stand for, the likeliest first."""
    return _SIGNS.get(unit, (unit,))


def may_be_same(unit: str, other: str) -> bool:
    return unit == other or not set(codes_of(unit)).isdisjoint(codes_of(other))


def is_currency(text: str) -> bool:
    """A sign or a common code. Any capitals beside a number are a code, but those in a heading may not be."""
    return text in _SIGNS or text in _COMMON_CODES
