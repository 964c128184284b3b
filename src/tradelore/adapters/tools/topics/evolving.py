"""Searching the stored candles for strategies. Every trial is logged, and counts against later ones."""

from typing import Annotated

from anyio import to_thread
from pydantic import Field

from tradelore.adapters.importers.options import parse_option
from tradelore.adapters.importers.timeframes import parse_timeframe
from tradelore.adapters.tools import arguments as an
from tradelore.adapters.tools.desk import Desk
from tradelore.adapters.tools.replies import compact, when
from tradelore.adapters.tools.spans import Days, Timeframe
from tradelore.adapters.tools.tool import Json, reads, writes
from tradelore.core.domain.wording import timeframe_name
from tradelore.core.operations.evolution import (
    EVOLVE,
    MAX_GENERATIONS,
    MAX_POPULATION,
    QUERY_SEARCHES,
    Candidate,
    SearchReport,
    SearchSummary,
)
from tradelore.core.operations.operation import Request
from tradelore.core.research.evolution.records import FATES

_GRAVES = 10

_Population = Annotated[int, Field(ge=1, le=MAX_POPULATION)]


class _OnMarket(Request):
    symbol: an.Symbol
    timeframe: Timeframe = "1h"
    days: Days = 90


class Discover(_OnMarket):
    count: _Population = 5
    temperature: Annotated[float, Field(ge=0, le=2, description="Has no effect.")] = 0.7


@writes(idempotent=False, destructive=True)
async def evolution_discover_patterns(desk: Desk, given: Discover) -> Json:
    """Draw new patterns from a grammar and backtest them on the older 70% of the span. Each is logged as a
    trial, which raises the bar for later ones, and no later search can hold those bars out. None is
    confirmed."""
    found = await _search(desk, given, generations=1, population=given.count, confirms=False)
    results = await to_thread.run_sync(_results, [*found.finalists, *found.others])
    return {
        "patterns": [each.pop("pattern") for each in results],
        "results": results,
        "tokens_used": 0,
        "count": len(results),
        "errors": [],
        "run_id": found.run.id,
        "market_trials": found.market_trials,
    }


class Evolve(_OnMarket):
    generations: Annotated[int, Field(ge=1, le=MAX_GENERATIONS)] = 3
    population_size: _Population = 10


@writes(idempotent=False, destructive=True)
async def evolution_evolve_strategy(desk: Desk, given: Evolve) -> Json:
    """Search for a strategy. Trials count across runs, and finalists spend the newest 30% of the span for
    good. Most runs graduate nothing, and only the operator can promote a graduate."""
    found = await _search(desk, given, generations=given.generations, population=given.population_size)
    listed = await to_thread.run_sync(_results, [*found.finalists, *found.others[:_GRAVES]])
    living = ("graduated", "unconfirmed")
    return _run(found.run) | {
        "per_generation": [
            {"generation": each.number, **compact(each, "number")} for each in found.generations
        ],
        **{fate: [each for each in listed if each["fate"] == fate] for fate in living},
        "graveyard": [each for each in listed if each["fate"] not in living],
        "total_graveyard": sum(number for fate, number in found.fates.items() if fate not in living),
        "fates": found.fates,
        "market_trials": found.market_trials,
    }


@reads()
async def evolution_get_log(desk: Desk, given: an.Nothing) -> Json:
    """The last 20 searches for strategies, the newest first."""
    found = await desk.call(QUERY_SEARCHES)
    return {
        "runs": list(map(_run, found.runs)),
        "total_runs": found.total_runs,
        "total_trials": found.total_trials,
    }


async def _search(desk: Desk, given: _OnMarket, **terms: object) -> SearchReport:
    length = parse_option("timeframe", parse_timeframe, given.timeframe)
    seconds = length and round(length.total_seconds())
    return await desk.call(EVOLVE, symbol=given.symbol, seconds=seconds, days=given.days, **terms)


def _run(run: SearchSummary) -> Json:
    return {
        "run_id": run.id,
        "symbol": run.symbol,
        "timeframe": timeframe_name(run.seconds),
        "generations": run.terms["generations"],
        "population_size": run.terms["population"],
        "total_graduated": len(run.graduates),
        "total_tokens": None if run.terms["uses_model"] else 0,
        "total_backtests": run.trials,
        "started_at": when(run.started_at),
        "completed_at": when(run.finished_at),
        "conclusion": run.conclusion,
    }


def _results(candidates: list[Candidate]) -> list[Json]:
    from tradelore.adapters.tradememory.patterns import pattern_of
    from tradelore.core.research.backtest.strategy import Strategy

    return [
        {
            "pattern_id": each.id,
            "pattern": pattern_of(Strategy.parse(each.strategy)),
            "cause": each.fate and FATES[each.fate],
            **compact(each, "id", "description", "strategy"),
        }
        for each in candidates
    ]
