"""Accounts, instruments and executions, named alike in every kind of statement and in `sync`.

Books store these names, so a change here would import every fill again.
"""

import re
from collections.abc import Collection
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.symbols import parse_symbol
from tradelore.core.domain.values import MAX_LABEL_CHARACTERS, shown

OPTIONS = ("OPT", "FOP", "FSOPT", "FSFOP")
DERIVATIVES = (*OPTIONS, "FUT")
BONDS = ("BOND", "BILL")
CONVERSIONS = "currency conversions"

_EXECUTION = re.compile(r"([0-9a-f]+\.[0-9a-f]+(?:\.\d\d)+)\.(\d\d)")
_SPOKEN_OPTION = re.compile(r"(.+) (\d\d)([A-Z]{3})(\d\d) (\d+(?:\.\d+)?) ([CP])")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_VENUE_LETTER = re.compile(r"(?<=[A-Z0-9.])[a-z]$")
_YIELD = re.compile(r" -?[\d.]+%$")
_DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d)")


class Terms(NamedTuple):
    """What tells a contract from the others on its underlying."""

    expiry: datetime | None = None
    right: str | None = None
    strike: Decimal | None = None


def account_name(number: str | None, given: str | None) -> str:
    return given or (f"ibkr-{number}" if number else "ibkr")


def require_one_account(numbers: Collection[str], given: str | None) -> None:
    if given and len(numbers) > 1:
        raise InputError(
            f"--account: would mix the positions of {len(numbers)} accounts at Interactive Brokers; "
            "leave it out, and each keeps its own name"
        )


def is_paper(number: str | None) -> bool:
    return (number or "").startswith(("DU", "DF"))


def execution_id(written: str) -> tuple[str, int]:
    """The id as first reported, and the revision: a correction only counts up the last two digits."""
    match = _EXECUTION.fullmatch(written)
    return (f"{match[1]}.01", int(match[2])) if match else (written, 1)


def intent_id(reference: str | None) -> str | None:
    """An order's reference is free text, so one that cannot be an id is no error."""
    text = (reference or "").strip()
    return text if text and text.isprintable() and len(text) <= MAX_LABEL_CHARACTERS else None


def position_name(category: str, currency: str) -> str:
    """One ticker can be listed in two currencies, and be a CFD besides."""
    return f"{currency} CFD" if category.endswith("CFD") else currency


def is_bare(written: str, category: str) -> bool:
    """Whether a derivative goes by its underlying's name alone."""
    return category in DERIVATIVES and not any(map(str.isdigit, written[2:]))


def symbol_name(written: str, category: str, currency: str, terms: Terms | None = None) -> str:
    """`terms` are needed only for a symbol that `is_bare`."""
    name = " ".join(written.split())
    if (spoken := _SPOKEN_OPTION.fullmatch(name)) and spoken[3] in _MONTHS and category != "WAR":
        root, day, month, year, strike, right = spoken.groups()
        name = _option(root, f"{year}{_MONTHS.index(month) + 1:02}{day}", right, Decimal(strike))
    elif is_bare(name, category):
        name = _with_terms(name, category, terms or Terms())
    elif category == "CRYPTO":
        name = f"{re.split('[./-]', name)[0]}/{currency}"
    elif category not in DERIVATIVES:
        name = _YIELD.sub("", _VENUE_LETTER.sub("", name))
    # Matching drops a point, which would make a strike of 2.5 one of 25.
    return parse_symbol(_DECIMAL_POINT.sub("p", name) if category in OPTIONS else name)


def _with_terms(root: str, category: str, terms: Terms) -> str:
    if terms.expiry and category == "FUT":
        return f"{root} {terms.expiry:%Y%m%d}"
    if terms.expiry and terms.right and terms.strike is not None:
        return _option(root, f"{terms.expiry:%y%m%d}", terms.right[0].upper(), terms.strike)
    raise ValueError(f"{shown(root)} does not say which contract it is; add Expiry, Strike and Put/Call")


def _option(root: str, expiry: str, right: str, strike: Decimal) -> str:
    """As the Options Clearing Corporation writes it, which Flex and TWS do too."""
    return f"{root} {expiry}{right}{(strike * 1000).normalize():08f}"
