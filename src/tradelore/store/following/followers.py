"""One process's followers of one book. Each is made when it is first asked for."""

import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from tradelore.core.domain.symbols import canonical_symbol
from tradelore.core.gate.risk import Track
from tradelore.store import configuration, log, tracks
from tradelore.store.contract import Session
from tradelore.store.following.changes import equity_since

if TYPE_CHECKING:
    from tradelore.store.following.episodes import Shelf

_MAX_FOLLOWERS = 256

T = TypeVar("T")


@dataclass(slots=True)
class _Tracker:
    lock: threading.Lock = field(default_factory=threading.Lock)
    cursor: int = 0
    read_until: int = -1
    at: int = -1
    """The time of the last step that is folded in."""
    track: Track = field(default_factory=Track)


class Followers:
    def __init__(self) -> None:
        self._start()

    @contextmanager
    def shelf(self, session: Session, symbol: str | None) -> Iterator["Shelf"]:
        from tradelore.store.following.episodes import Shelf

        keys = tuple(configuration.spellings(session, canonical_symbol(symbol))) if symbol else None
        shelf = self._follower(keys, lambda: Shelf(keys))
        with shelf.lock:
            yield shelf

    def track(self, session: Session, account: str, now: int) -> Track:
        """As `tracks.current` gives it, whether or not the policy keeps tracks."""
        tracker = self._follower(account, _Tracker)
        with tracker.lock:
            size, cursor = log.size(session), tracker.cursor
            at, track = tracker.at, tracker.track.copy()
            if size < cursor:  # Another thread has seen further.
                return track
            sound_until = min(tracker.read_until, now)
            if size > cursor > 0:
                sound_until = min(sound_until, equity_since(session, cursor) - 1)
            if sound_until < at:
                at, sound_until, track = -1, -1, Track()
            last = tracks.fold(session, account, track, sound_until, now)
            tracker.cursor, tracker.read_until, tracker.track = size, now, track.copy()
            tracker.at = last if last > sound_until else at
        return tracks.with_losses_ahead(session, account, track, now)

    def _follower(self, key: Hashable, new: Callable[[], T]) -> T:
        if self._process != os.getpid():  # A lock may have been held when the process forked.
            self._start()
        with self._lock:
            follower: T = self._followers.pop(key, None) or new()
            self._followers[key] = follower
            if len(self._followers) > _MAX_FOLLOWERS:
                del self._followers[next(iter(self._followers))]
            return follower

    def _start(self) -> None:
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._followers: dict[Hashable, Any] = {}
        """The one that was used last comes last."""
