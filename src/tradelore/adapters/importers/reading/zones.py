"""A trade server's clock. Many run seven hours ahead of New York all year, as no place does."""

import re
from datetime import datetime, timedelta, tzinfo

from tradelore.core.domain.values import parse_zone, shown

NEW_YORK_CLOSE = "America/New_York+7"

_SHIFTED = re.compile(r"(.+?)([+-](?:1[0-4]|0?\d))")


class _Shifted(tzinfo):
    def __init__(self, base: tzinfo, hours: int) -> None:
        self._base = base
        self._shift = timedelta(hours=hours)
        self._name = f"{base}{hours:+d}"

    def __str__(self) -> str:
        return self._name

    def tzname(self, moment: datetime | None) -> str:
        return self._name

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        offset = None if moment is None else self._at_base(moment).utcoffset()
        return None if offset is None else offset + self._shift

    def dst(self, moment: datetime | None) -> timedelta | None:
        return None if moment is None else self._at_base(moment).dst()

    def fromutc(self, moment: datetime) -> datetime:
        at_base = self._base.fromutc(moment.replace(tzinfo=self._base))
        return (at_base + self._shift).replace(tzinfo=self, fold=at_base.fold)

    def _at_base(self, moment: datetime) -> datetime:
        return (moment - self._shift).replace(tzinfo=self._base, fold=moment.fold)


def parse_server_zone(value: object) -> tzinfo:
    """A zone's name, which may be followed by whole hours: `America/New_York+7`, `UTC+3`."""
    shifted = _SHIFTED.fullmatch(str(value))
    try:
        if shifted and not shifted[1].startswith("Etc/"):  # Etc/GMT+3 is a name, and lies west.
            return _Shifted(parse_zone(shifted[1]), int(shifted[2]))
        return parse_zone(value)
    except ValueError:
        raise ValueError(
            f"{shown(value)} is not a time zone; use a name like UTC, Europe/Athens or {NEW_YORK_CLOSE}"
        ) from None
