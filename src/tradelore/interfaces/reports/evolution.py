"""A search for strategies as a document."""

from collections.abc import Sequence
from datetime import datetime

from tradelore.core.domain.wording import count, duration
from tradelore.core.operations.evolution import Candidate, SearchReport, SearchSummary
from tradelore.core.research.evolution.records import FALSE_GRADUATION, FATES, MIN_DEFLATED_SHARPE
from tradelore.interfaces.reports.document import Block, Document, Tone, sections
from tradelore.interfaces.reports.figures import probability
from tradelore.interfaces.reports.table import Row, Table

_MEASURES = (
    "Return adds up the trades, net of fees. Sharpe is annual, and leaves out what the market's drift gave."
)


def document(report: SearchReport, graves: int) -> Document:
    run, terms = report.run, report.run.terms
    headline, tone = _headline(report)
    use = "Held out and spent" if run.has_spent else "Kept back and not read"
    asides = [
        f"Trained on {_span(run.training_bars, run.training_from, run.held_out_from)}",
        f"{use}: {_span(run.held_out_bars, run.held_out_from, run.held_out_until)}" * bool(run.held_out_bars),
        *(f"To watch it without trading: tradelore research promote {id}" for id in run.graduates[:1]),
    ]
    return Document(
        title=f"Strategy search on {run.symbol}",
        scope=f"Run {run.id}: {count(run.trials, 'trial')} on bars of {duration(run.seconds)}, "
        f"seed {terms['seed']}, fees of {terms['fee_rate'] * 100:g}% a side.",
        headline=headline,
        tone=tone,
        summary=run.conclusion,
        asides=list(filter(None, asides)),
        sections=sections(
            {
                "Finalists": [block for each in report.finalists for block in _finalist(each)],
                "Generations": [_generations(report)],
                "What became of the trials": [_fates(report)],
                "The best of the rest": [_rest(report.others[:graves])],
            }
        ),
        footer=f"{_MEASURES} A finalist needs a deflated Sharpe of {MIN_DEFLATED_SHARPE:g} in training, "
        f"and a graduate a held-out p of {FALSE_GRADUATION:g} or less, corrected for the number of "
        "finalists. A graduate is a backtest, and no promise of profit.",
    )


def outcome(run: SearchSummary) -> str:
    if run.finished_at is None:
        return "unfinished"
    return count(len(run.graduates), "graduate") if run.graduates else "no graduate"


def _headline(report: SearchReport) -> tuple[str, Tone]:
    tone: Tone = "good" if report.run.graduates else "wary" if report.finalists else "plain"
    return outcome(report.run).capitalize(), tone


def _span(bars: int, start: datetime, end: datetime) -> str:
    return f"{count(bars, 'bar')}, {start:%Y-%m-%d} to {end:%Y-%m-%d}."


def _finalist(candidate: Candidate) -> list[Block]:
    name = (
        f"Graduate {candidate.graduate_id}"
        if candidate.graduate_id
        else (candidate.fate or "finalist").capitalize()
    )
    periods = (
        ("Training", candidate.training, f"deflated {candidate.deflated_sharpe:.2f}"),
        ("Held out", candidate.held_out, f"p {probability(candidate.p_value or 0)}"),
    )
    rows = tuple(
        Row((period, f"{each.trades:,}", f"{each.net_return:+,.1%}", f"{each.sharpe:.2f}", test))
        for period, each, test in periods
        if each
    )
    return [f"{name}: {candidate.description}", Table(("Period", "Trades", "Return", "Sharpe", "Test"), rows)]


def _generations(report: SearchReport) -> Table:
    reach = max((abs(each.best_sharpe or 0) for each in report.generations), default=0) or 1
    rows = tuple(
        Row(
            (
                *(f"{number:,}" for number in (each.number, each.trials, each.profitable)),
                "" if each.best_sharpe is None else f"{each.best_sharpe:.2f}",
            ),
            bar=(each.best_sharpe or 0) / reach,
        )
        for each in report.generations
    )
    note = "These are training results, which selection improves on noise too."
    return Table(("Generation", "Trials", "Beat fees and drift", "Best Sharpe"), rows, note=note)


def _fates(report: SearchReport) -> Table:
    rows = tuple(
        Row((f"{fate}: {words}", f"{report.fates[fate]:,}"))
        for fate, words in FATES.items()
        if fate in report.fates
    )
    return Table(("Fate", "Trials"), rows)


def _rest(candidates: Sequence[Candidate]) -> Table:
    rows = tuple(
        Row(
            (
                *(each.description, f"{each.training.trades:,}", f"{each.training.net_return:+,.1%}"),
                *(f"{each.training.sharpe:.2f}", f"{each.deflated_sharpe:.2f}", each.fate or "open"),
            )
        )
        for each in candidates
    )
    return Table(("Strategy", "Trades", "Return", "Sharpe", "Deflated", "Fate"), rows, ends_in_words=True)
