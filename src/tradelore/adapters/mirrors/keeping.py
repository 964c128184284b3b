"""The mirrors that the settings name, and keeping them up with the book."""

import multiprocessing
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from logging import getLogger
from multiprocessing.connection import Connection
from typing import Any

from tradelore.adapters.background import work_in_the_background
from tradelore.adapters.mirrors.graph.mirror import graph_mirror
from tradelore.adapters.mirrors.lattice.mirror import lattice_mirror
from tradelore.adapters.settings import Settings
from tradelore.core.domain.errors import TradeloreError
from tradelore.service.mirrors.following import Mirror, catch_up, is_concerned
from tradelore.service.service import Service
from tradelore.service.stream import last_sequence

_POLL_SECONDS = 1.0
_CHECK_SECONDS = 300.0
"""How often a quiet book's mirror is asked whether it still has its data. A command may cost money."""
_LONGEST_PAUSE_SECONDS = 60.0
_RESTART_SECONDS = 5.0

_log = getLogger("tradelore.server")


@dataclass(frozen=True, slots=True)
class Standing:
    name: str
    lag: int | None
    """In events. None where the mirror did not say."""
    problem: str | None = None


@contextmanager
def mirrors_in(settings: Settings) -> Iterator[list[Mirror[Any]]]:
    with ExitStack() as cleanup:
        named: tuple[Mirror[Any] | None, ...] = (graph_mirror(settings.values), lattice_mirror(settings))
        yield [cleanup.enter_context(closing(each)) for each in named if each]


def standing_after(mirror: Mirror[Any], work: Callable[[], int]) -> Standing:
    try:
        return Standing(mirror.name, work())
    except TradeloreError as error:
        return Standing(mirror.name, None, str(error))


def keep_up(
    service: Service, mirrors: list[Mirror[Any]], stop: threading.Event, tell: Callable[[Standing], None]
) -> None:
    """Until stopped. Each mirror has a thread, so one that is down holds up no other."""
    threads = [
        threading.Thread(target=_keep_up, args=(service, each, stop, tell), daemon=True) for each in mirrors
    ]
    for thread in threads:
        thread.start()
    while not stop.wait(_POLL_SECONDS) and all(thread.is_alive() for thread in threads):
        pass
    stop.set()
    for thread in threads:
        thread.join()


def _keep_up(
    service: Service, mirror: Mirror[Any], stop: threading.Event, tell: Callable[[Standing], None]
) -> None:
    reached, quiet, pause = None, 0.0, _POLL_SECONDS

    def go_on(lag: int) -> bool:
        tell(Standing(mirror.name, lag))
        return not stop.is_set()

    def once() -> int:
        nonlocal reached, quiet
        if not service.store.exists():  # It would read as a throwaway book, and claim the mirror for that.
            return 0
        size, quiet = last_sequence(service), quiet + pause
        if reached is not None and quiet < _CHECK_SECONDS and not is_concerned(service, mirror, reached):
            reached = size
            return 0
        reached = None
        lag = catch_up(service, mirror, go_on=go_on)
        reached, quiet = size, 0.0
        return lag

    while not stop.is_set():
        standing = standing_after(mirror, once)
        tell(standing)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS) if standing.problem else _POLL_SECONDS
        stop.wait(pause)


class Keeper:
    """Keeps a server's mirrors up from a process of low priority, so that no verdict waits for them."""

    def __init__(self, settings: Settings | None) -> None:
        self.standings: dict[str, Standing] = {}
        if settings:
            with mirrors_in(settings) as mirrors:
                self.standings = {each.name: Standing(each.name, None) for each in mirrors}
        self._settings = settings
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name="tradelore-mirrors", daemon=True)
        if self.standings:
            self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if self.standings:
            self._thread.join()

    def _supervise(self) -> None:
        context = multiprocessing.get_context("spawn")
        while not self._closed.is_set():
            ours, theirs = context.Pipe(duplex=False)
            process = context.Process(target=_follow, args=(self._settings, theirs), daemon=True)
            process.start()
            theirs.close()
            try:
                while not self._closed.is_set():
                    if ours.poll(0.2):
                        self._note(ours.recv())
            except (EOFError, OSError):
                for name in self.standings:
                    self._note(Standing(name, None, "its process ended, and is started again"))
            process.kill()  # A mirror may be left at any point.
            process.join()
            ours.close()
            self._closed.wait(_RESTART_SECONDS)

    def _note(self, standing: Standing) -> None:
        if standing.problem and standing.problem != self.standings[standing.name].problem:
            _log.warning("The %s mirror is not following: %s", standing.name, standing.problem)
        self.standings[standing.name] = standing


def _follow(settings: Settings, parent: Connection) -> None:
    work_in_the_background()
    turn = threading.Lock()

    def tell(standing: Standing) -> None:
        with turn:
            parent.send(standing)

    with closing(settings.open_book()) as service, mirrors_in(settings) as mirrors:
        keep_up(service, mirrors, threading.Event(), tell)
