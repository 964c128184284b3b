"""`mirrors status` and `mirrors sync`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.wording import count
from tradelore.interfaces.cli.run import NO, Run, command, progress_bars, warn
from tradelore.interfaces.cli.stopping import stopping
from tradelore.service.audit.replay import require_book
from tradelore.service.mirrors.following import Mirror, catch_up, lag
from tradelore.service.stream import last_sequence

if TYPE_CHECKING:
    from tradelore.adapters.mirrors.keeping import Standing
    from tradelore.interfaces.cli.listing import Listing

app = typer.Typer(help="Keep the graph and the lattice up with the book.")

Name = Annotated[
    str | None, typer.Argument(metavar="[graph|lattice]", help="Only this one.", show_default=False)
]


@app.command()
@command
def status(run: Run, name: Name = None) -> None:
    """Show how far each mirror is behind the book."""
    from tradelore.adapters.mirrors.keeping import standing_after

    with _mirrors(run, name) as mirrors:
        _report(run, [standing_after(each, partial(lag, run.book, each)) for each in mirrors])


@app.command()
@command
def sync(
    run: Run,
    name: Name = None,
    watch: Annotated[bool, typer.Option("--watch", help="Go on until stopped, as `serve` does.")] = False,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="First remove what Tradelore wrote there.")
    ] = False,
) -> None:
    """Bring each mirror up to date. It can be stopped at any point, and goes on from there."""
    from tradelore.adapters.mirrors.keeping import standing_after

    def once(mirror: Mirror[Any]) -> int:
        if rebuild:
            mirror.clear()
        size, show = last_sequence(run.book), bar(mirror.name)

        def go_on(left: int) -> bool:
            show(1 - min(left / size, 1))
            return True

        return catch_up(run.book, mirror, go_on=go_on)

    with _mirrors(run, name) as mirrors:
        standings = []
        if rebuild or not watch:
            with progress_bars() as bar:
                standings = [standing_after(each, partial(once, each)) for each in mirrors]
        if watch and not any(each.problem for each in standings):
            standings = _watch(run, mirrors)
        _report(run, standings)


def _watch(run: Run, mirrors: list[Mirror[Any]]) -> list["Standing"]:
    from tradelore.adapters.mirrors.keeping import keep_up

    latest: dict[str, Standing] = {}

    def tell(standing: "Standing") -> None:
        if standing.name not in latest or latest[standing.name].problem != standing.problem:
            warn(f"{standing.name}: {standing.problem or 'following'}")
        latest[standing.name] = standing

    with stopping() as stop:
        keep_up(run.book, mirrors, stop, tell)
    return list(latest.values())


@contextmanager
def _mirrors(run: Run, name: str | None) -> Iterator[list[Mirror[Any]]]:
    from tradelore.adapters.mirrors.keeping import mirrors_in

    fixes = {"graph": "TRADELORE_GRAPH_URL", "lattice": "UPSTASH_REDIS_REST_URL and UPSTASH_REDIS_REST_TOKEN"}
    if name not in (None, *fixes):
        raise InputError("the mirrors are graph and lattice; name one of them, or none")
    with mirrors_in(run.settings) as mirrors:
        if not (chosen := [each for each in mirrors if name in (None, each.name)]):
            wanted = ", or ".join(
                f"{fix} for the {each}" for each, fix in fixes.items() if name in (None, each)
            )
            raise InputError(f"no such mirror is set up; set {wanted}")
        require_book(run.book)
        yield chosen


def _report(run: Run, standings: list["Standing"]) -> None:
    run.show({"mirrors": standings}, _show)
    if any(each.problem for each in standings):
        raise typer.Exit(NO)


def _show(out: "Listing", reply: dict[str, list["Standing"]]) -> None:
    out.pairs(
        (each.name, each.problem or (f"{count(each.lag, 'event')} behind" if each.lag else "up to date"))
        for each in reply["mirrors"]
    )
