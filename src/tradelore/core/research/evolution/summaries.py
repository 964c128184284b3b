"""A run in one line."""

from tradelore.core.domain.values import from_microseconds
from tradelore.core.domain.wording import count
from tradelore.core.operations.evolution import SearchSummary
from tradelore.core.research.evolution.records import Search


def summary(search: Search) -> SearchSummary:
    plan, finalists = search.plan, search.choice.finalists if search.choice else ()
    return SearchSummary(
        id=plan.id,
        symbol=plan.symbol,
        seconds=plan.seconds,
        terms=plan.terms,
        started_at=from_microseconds(search.started_at),
        finished_at=None if search.finished_at is None else from_microseconds(search.finished_at),
        training_from=from_microseconds(plan.first_at),
        held_out_from=from_microseconds(plan.split_at),
        held_out_until=from_microseconds(plan.end_at),
        training_bars=plan.training_bars,
        held_out_bars=plan.held_out_bars,
        has_spent=search.has_spent,
        trials=search.trials,
        graduates=tuple(each.graduate_id for each in finalists if each.graduate_id),
        conclusion=_conclusion(search),
    )


def _conclusion(search: Search) -> str:
    choice = search.choice
    if choice is None or search.finished_at is None:
        done = f"{search.generations} of {count(search.plan.terms['generations'], 'generation')}"
        return f"It is unfinished, after {done}. The same command on the same candles carries it on."
    luck = f"the luck of {count(choice.market_trials, 'trial')} on this market"
    finalists = count(len(choice.finalists), "finalist")
    if choice.obstacle:
        found = finalists if choice.finalists else "No strategy"
        return f"{found} beat {luck}. Nothing could graduate, because {choice.obstacle}."
    if not choice.finalists:
        return f"No strategy beat {luck}. The held-out period was not read, and stays usable."
    passed = sum(bool(each.graduate_id) for each in choice.finalists)
    return f"{finalists} beat {luck}, and the held-out period confirmed {passed or 'none'}. It is now spent."
