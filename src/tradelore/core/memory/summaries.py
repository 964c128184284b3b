"""What the summary of a review or a brief says, point by point.

Each point is a whole clause, so it reads rightly wherever a model puts it. Its name and its gist are our own
words: they hold no figure and nothing that was stored.
"""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from tradelore.core.domain.wording import count, money
from tradelore.core.operations.agent import Advice
from tradelore.core.operations.reviews import Brief, Recurrence, Review, Tally

ADVISED: dict[Advice, str] = {
    "normal": "trade as usual",
    "reduce_size": "trade smaller",
    "stop_trading": "stop trading",
}

_NAMED = 3


class Point(NamedTuple):
    name: str
    gist: str
    clause: str


def sentences(points: Iterable[Point]) -> tuple[str, ...]:
    return tuple(f"{capitalised(point.clause)}." for point in points)


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def spoken(code: str) -> str:
    return code.replace("_", " ")


def net_of(tallies: Sequence[Tally]) -> str:
    """Side by side, and never added."""
    amounts = [money(each.net_pnl, each.currency) + " (simulated)" * each.simulated for each in tallies]
    more = [count(len(amounts) - _NAMED, "more total")] if len(amounts) > _NAMED else []
    return " and ".join(amounts[:_NAMED] + more)


def review_points(review: Review) -> list[Point]:
    return [*_results(review), *_risk(review), *_gate(review), *_mistake(review.mistakes)]


def brief_points(brief: Brief) -> list[Point]:
    context = brief.context
    advised = ADVISED[context.state.advice]
    points = [
        Point("advice", f"the advice, which is to {advised}", f"account {brief.account} should {advised}")
    ]
    if brief.last_day:
        day = f"on its last trading day, {brief.last_day.first_day}" if brief.last_day.is_over else "today"
        comma = "," * brief.last_day.is_over
        gist = f"the result of the last trading day, {_tone(brief.last_results)}"
        points.append(Point("result", gist, f"{day}{comma} {_closed(brief.last_results)}"))
    else:
        points.append(
            Point("result", "that there is no history", "it has no memory yet: no trade has closed")
        )
    if context.open_trades:
        points.append(Point("positions", "the open positions", _open(context.open_trades, is_over=False)))
    return [*points, *_mistake(brief.mistakes)]


def _results(review: Review) -> Iterator[Point]:
    span, results = review.period.span, review.results
    if not results:
        yield Point("result", "that no trade closed", _nothing(review))
        return
    yield Point("result", f"the {span}'s result, {_tone(results)}", _closed(results))
    if review.previous:
        trades = count(sum(each.closed_trades for each in review.previous), "trade")
        clause = f"the {span} before came to {net_of(review.previous)} on {trades}"
        yield Point("before", f"the result of the {span} before, {_tone(review.previous)}", clause)
    main = (results[0].currency, results[0].simulated)
    signals = [row for row in review.by_signal.rows if (row.currency, row.simulated) == main]
    if len(signals) > 1:
        best, worst = (f"{row.name}, at {net_of([row])}" for row in (signals[0], signals[-1]))
        yield Point(
            "signals", "the best and worst signals", f"the best signal was {best}, and the worst {worst}"
        )


def _nothing(review: Review) -> str:
    span, last = review.period.span, review.last_traded
    running = "today" if span == "day" else f"this {span}"
    nothing = f"no trade closed that {span}" if review.period.is_over else f"no trade has closed {running}"
    if last is None:
        return f"{nothing}, or before"
    return (
        f"{nothing}, and the last {span} with any {'was' if span == 'day' else 'began on'} {last.first_day}"
    )


def _risk(review: Review) -> Iterator[Point]:
    is_over = review.period.is_over
    if review.open_trades:
        yield Point("positions", "the open positions", _open(review.open_trades, is_over=is_over))
    if review.times_halted:
        halts = f"{count(review.times_halted, 'halt')} {'was' if review.times_halted == 1 else 'were'}"
        yield Point("halts", "that trading was halted", f"{halts} in force during the {review.period.span}")
    if wary := [
        f"{each.stance} in account {each.account}" for each in review.states if each.stance != "normal"
    ]:
        stance = "the stance at its end was" if is_over else "the stance is"
        yield Point("stance", "that the stance on risk tightened", f"{stance} {' and '.join(wary[:_NAMED])}")


def _gate(review: Review) -> Iterator[Point]:
    verdicts = review.verdicts
    if asked := verdicts.allowed + verdicts.resized + verdicts.blocked:
        entries = count(asked, "entry", "entries")
        if asked == verdicts.allowed:
            yield Point("gate", "that the gate let every entry through", f"the gate allowed {entries} whole")
        else:
            acts = {"cut": verdicts.resized, "blocked": verdicts.blocked}
            done = " and ".join(f"{act} {times:,}" for act, times in acts.items() if times)
            clause = f"the gate {done} of {entries}"
            yield Point("gate", "that the gate cut or blocked entries", clause)


def _mistake(mistakes: Sequence[Recurrence]) -> Iterator[Point]:
    if first := next((each for each in mistakes if each.recurring), None):
        trades = f"{count(first.trades, 'trade')} that came to {net_of(first.results)}"
        clause = f'the commonest recurring mistake was "{spoken(first.mistake)}", on {trades}'
        yield Point("mistake", "a mistake that recurs", clause)


def _closed(results: Sequence[Tally]) -> str:
    trades = count(sum(each.closed_trades for each in results), "trade")
    wins, losses = sum(each.wins for each in results), sum(each.losses for each in results)
    return f"{trades} closed ({wins:,} won, {losses:,} lost) for a net {net_of(results)}"


def _open(positions: int, *, is_over: bool) -> str:
    verb = (("is", "are"), ("was", "were"))[is_over][positions > 1]
    return f"{count(positions, 'position')} {verb} open{' at its end' * is_over}"


def _tone(results: Sequence[Tally]) -> str:
    signs = {int(each.net_pnl.compare(Decimal(0))) for each in results} - {0}
    return "mixed" if len(signs) > 1 else "a gain" if 1 in signs else "a loss" if signs else "even"
