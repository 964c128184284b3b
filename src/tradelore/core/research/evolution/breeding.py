"""The strategies of one generation. They follow from the seed and from what came before."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from random import Random

from tradelore.core.domain.errors import InputError
from tradelore.core.research.backtest.strategy import Strategy
from tradelore.core.research.evolution.grammar import invent, mirror, mutate, openings
from tradelore.core.research.evolution.records import Origin, Plan, Rules, Trial
from tradelore.core.research.evolution.selection import ranked

_BREEDERS = 8
_MIRRORED = 3
"""What lost most may win on the other side."""
_MUTATED_SHARE = 0.6
_REMEMBERED_SHARE = 0.3
_DRAWS_A_PLACE = 50


def brood(
    plan: Plan,
    generation: int,
    trials: Sequence[Trial],
    settled: Collection[str],
    proposed: Sequence[Strategy],
) -> list[tuple[Origin, Strategy]]:
    """None is `settled` or was tried in this run. They are fewer than asked only if new ones run out."""
    size, tried = plan.terms["population"], {each.id for each in trials}
    born: dict[str, tuple[Origin, Strategy]] = {}
    for origin, rules in islice(_candidates(plan, generation, trials, proposed), size * _DRAWS_A_PLACE):
        with suppress(InputError):  # A change may leave nothing that ends a losing trade.
            strategy = Strategy.parse(rules)
            if (id := strategy.id) not in tried and id not in settled:
                born.setdefault(id, (origin, strategy))
        if len(born) == size:
            break
    return list(born.values())


def _candidates(
    plan: Plan, generation: int, trials: Sequence[Trial], proposed: Sequence[Strategy]
) -> Iterator[tuple[Origin, Rules]]:
    yield from (("retry", rules) for rules in plan.retries)
    yield from (("model", each.model_dump(mode="json")) for each in proposed)
    rng = Random(f"{plan.terms['seed']} {plan.number} {generation}")
    order = ranked(trials)
    yield from (("mutation", mirror(each.strategy)) for each in order[-_MIRRORED:])
    parents = [each.strategy for each in order[:_BREEDERS]] or plan.parents
    deck = openings(rng) if generation == 1 else []
    origin: Origin = "memory" if parents is plan.parents else "mutation"
    share = _REMEMBERED_SHARE if origin == "memory" else _MUTATED_SHARE
    while True:
        if parents and rng.random() < share:
            fitter = min(rng.randrange(len(parents)), rng.randrange(len(parents)))
            yield origin, mutate(rng, parents[fitter], rng.choice(parents))
        else:
            yield "grammar", deck.pop(0) if deck else invent(rng)
