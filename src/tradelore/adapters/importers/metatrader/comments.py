"""Signals from comments, less what the server adds and what differs from one order to the next.

A comment is judged alone, so that every export and every sync gives a trade the same signal.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from tradelore.adapters.importers.labels import signal_from
from tradelore.adapters.importers.metatrader.cells import parse_ticket
from tradelore.adapters.importers.reading.record import Record

_LONGEST_COMMENT = 256
_MOST_VARIANTS = 20
_SERVERS = re.compile(
    r"\[(?:sl|tp|so|stop ?out|rollover|variation margin|split|expired|cancell?ed)\b[^\]]*\]?|\[[st]?$"
    r"|^(?:sl|tp|so):? [\d.%/ -]+$|^(?:close )?#\d+ by #\d+$|^(?:split )?(?:from|to) #\d+"
    r"|^close hedge by #\d+|^partial close$|^end of test$",
    re.IGNORECASE,
)
_PASSING = re.compile(
    r"""
    (?<![a-z\d])(?=[a-f]*\d)(?=\d*[a-f])[a-f\d]{8,}(?:-[a-f\d]*)*(?![a-z\d])  # a hexadecimal id
    | (?<![\d.])20\d\d[-./](?:\d\d[-./]\d\dT?|(?:\d\d?[-./]?\d?)?$)            # a date, perhaps cut short
    | (?<![\d.])\d\d[-./]\d\d[-./]20\d\d
    | (?<!\d)\d\d?:\d\d(?::\d\d)?(?:Z|:\d?$)?                                  # a time
    | \#\d{4,} | (?<![a-z\d.])(?=[\d.]{6})\d+\.\d+(?![\d.]) | \d{5,}           # a ticket, a price, a stamp
    """,
    re.IGNORECASE | re.VERBOSE,
)
_GAP = re.compile(r"(?:[-_ :;,|/@#=.]*\0)+[-_ :;,|/@#=.]*")
_LAST_NUMBER = re.compile(r"(?<![\d.])[\d.]*\d(?=\D*$)")


def signal_of(*records: Record | None) -> str | None:
    """The first comment that the trader or the expert wrote; failing that, the magic number."""
    rows = [record for record in records if record]
    for record in rows:
        comment = signal_from(record.values.get("Comment", "")[:_LONGEST_COMMENT]) or ""
        if signal := _without(_PASSING, _SERVERS.sub("", comment).strip()):
            return signal
    numbers = (record.optional(parse_ticket, "Magic") for record in rows)
    return next((f"magic {number}" for number in numbers if number not in (None, "0")), None)


def without_counters(signals: Iterable[str]) -> dict[str, str | None]:
    """What becomes of those that differ only in a running number. It takes all of a run's signals to tell."""
    variants = defaultdict(set)
    for signal in signals:
        variants[_without(_LAST_NUMBER, signal)].add(signal)
    return {signal: stem for stem, each in variants.items() if len(each) > _MOST_VARIANTS for signal in each}


def _without(pattern: re.Pattern[str], text: str) -> str | None:
    left, removed = pattern.subn("\0", text)
    return signal_from(_GAP.sub(" ", left)) if not removed or any(map(str.isalpha, left)) else None
