"""The start and the end of a day, notes for the next one, and search."""

from typing import Annotated

from pydantic import Field

from tradelore.adapters.tools import arguments as an
from tradelore.adapters.tools.arguments import about
from tradelore.adapters.tools.desk import Desk
from tradelore.adapters.tools.replies import compact, known
from tradelore.adapters.tools.tool import Json, reads, writes
from tradelore.core.domain import validation as checked
from tradelore.core.memory.periods import Span
from tradelore.core.operations.agent import SET_NOTE
from tradelore.core.operations.operation import Request
from tradelore.core.operations.reviews import QUERY_BRIEF, QUERY_REVIEW
from tradelore.core.operations.search import MAX_HITS, SEARCH, Kind

_NOTE_CHARACTERS = 2000
_NOT_IN_A_POSITION = ("account", "unconfirmed", "intent_id", "net_return", "known_at", "atr", "context")
_NOT_IN_A_RESULT = (*_NOT_IN_A_POSITION, "status", "opened_at", "entry_price", "exit_price", "stop_price")
_ASIDE = ("account", "author", "examples", "results")


@reads()
async def get_brief(desk: Desk, given: an.Nothing) -> Json:
    """Call this first, and after any restart: whether to trade, your open positions, last trades, halts and
    limits, plans, notes, recurring mistakes and recent lessons."""
    brief = await desk.call(QUERY_BRIEF)
    context = brief.context
    return known(
        account=brief.account,
        now=compact(desk.now),
        summary=list(brief.summary),
        state=compact(context.state, "account", "reasons"),
        open_trades=context.open_trades,
        positions=compact(context.positions, *_NOT_IN_A_POSITION),
        recent_trades=compact(context.recent_trades, *_NOT_IN_A_RESULT, "rationale", "notes"),
        recent_fills=compact(
            context.recent_fills, *_NOT_IN_A_POSITION, "reduce_only", "rank", "corrected", "multiplier"
        ),
        regimes=compact(context.regimes),
        **compact(context.constraints),
        plans=compact(context.plans, "account", "status", "created_at"),
        notes=compact(context.notes, limit=_NOTE_CHARACTERS),
        mistakes=compact(brief.mistakes, *_ASIDE),
        lessons=compact(brief.lessons, *_ASIDE, "id"),
    )


class Review(Request):
    period: Span = "day"
    date: Annotated[checked.Label | None, about("Any day of the period, such as 2026-01-05. Else today.")] = (
        None
    )
    previous: Annotated[bool, about("Take the period before that one.")] = False


@reads()
async def get_review(desk: Desk, given: Review) -> Json:
    """A day, week or month in review: P&L by signal, verdicts, recurring mistakes and lessons."""
    review = await desk.call(QUERY_REVIEW, **an.own_fields(given))
    return known(
        first_day=review.period.first_day,
        last_day=review.period.last_day,
        summary=list(review.summary),
        closed_trades=review.closed_trades,
        open_trades=review.open_trades,
        results=compact(review.results),
        by_signal=compact(review.by_signal.rows),
        signals_left_out=review.by_signal.left_out or None,
        best=compact(review.best, "account"),
        worst=compact(review.worst, "account"),
        verdicts=compact(review.verdicts),
        halts=compact(review.halts),
        mistakes=compact(review.mistakes, *_ASIDE),
        lessons=compact(review.lessons, *_ASIDE, "id"),
        notes=list(review.notes),
    )


class Note(Request):
    name: checked.Label
    text: Annotated[checked.Text, Field(max_length=_NOTE_CHARACTERS)] | None = None


@writes(idempotent=True, destructive=True)
async def set_note(desk: Desk, given: Note) -> Json:
    """Keep a working note for get_brief to show in later sessions. It replaces the note of that name.
    Without text, it drops that note."""
    done = await desk.call(SET_NOTE, **an.own_fields(given))
    return {"name": given.name, "changed": done.changed}


class Search(Request):
    query: Annotated[checked.Text, about("Plain words, with no operators.")]
    symbol: an.Symbol | None = None
    side: checked.Side | None = None
    signal: an.Signal | None = None
    kinds: list[Kind] | None = None
    limit: Annotated[int, Field(ge=1, le=MAX_HITS)] = 10


@reads()
async def search_memory(desk: Desk, given: Search) -> Json:
    """Find what was written before: entry and exit reasoning, lessons, plans and notes, each with its trade's
    outcome. Hits are examples; for a base rate use recall_memories."""
    found = await desk.call(SEARCH, **an.own_fields(given))
    shown: Json = compact(found, "account", "score", "intent_id", "lag", "unembedded")
    return shown
