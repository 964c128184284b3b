"""The Crypto Fear & Greed Index of alternative.me, which changes once a day."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated

import msgspec
from pydantic import AfterValidator

from tradelore.adapters.feeds.feed import FeedSettings, Job, Lane, Surroundings
from tradelore.adapters.web import fetch, require_url
from tradelore.core.domain.errors import BrokerError
from tradelore.core.loop.messages import Reading

_POLL_SECONDS = 600
_TIMEOUT_SECONDS = 10
_CLOCK_SLACK = timedelta(minutes=5)


class _Day(msgspec.Struct):
    value: Annotated[float, msgspec.Meta(ge=0, le=100)]
    timestamp: Annotated[int, msgspec.Meta(ge=0, le=2**32)]


class _Reply(msgspec.Struct):
    data: Annotated[list[_Day], msgspec.Meta(min_length=1)]


class FearGreedSettings(FeedSettings):
    url: Annotated[str, AfterValidator(require_url)] = "https://api.alternative.me/fng/?limit=1"

    def open(self, around: Surroundings) -> list[Lane]:
        return [[Job("the Fear & Greed index", _POLL_SECONDS, partial(self._poll, around))]]

    def _poll(self, around: Surroundings) -> Iterator[Reading]:
        """The same day goes out again with the same time, for a loop that has restarted since."""
        try:
            status, body = fetch("GET", self.url, _TIMEOUT_SECONDS)
        except BrokerError as error:
            raise BrokerError(f"the service {error}") from None
        if status != 200:
            raise BrokerError(f"the service answered with status {status}")
        try:
            days = msgspec.json.decode(body, type=_Reply, strict=False).data  # Its numbers are in quotes.
        except (msgspec.MsgspecError, UnicodeError) as error:
            raise BrokerError(f"the service sent no index ({error})") from None
        newest = max(days, key=lambda day: day.timestamp)
        at = datetime.fromtimestamp(newest.timestamp, UTC)
        if at > around.clock() + _CLOCK_SLACK:
            raise BrokerError("the service dates its index in the future; check this machine's clock")
        yield Reading("fear_greed", None, at, newest.value)
