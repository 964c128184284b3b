"""`beliefs` and `behaviour`."""

from typing import TYPE_CHECKING, Annotated

from tradelore.core.domain.values import Provenance
from tradelore.core.domain.wording import count
from tradelore.core.operations.beliefs import (
    QUERY_BEHAVIOUR,
    QUERY_BELIEFS,
    Behaviour,
    Belief,
    Beliefs,
    Finding,
)
from tradelore.interfaces.cli import options
from tradelore.interfaces.cli.options import option
from tradelore.interfaces.cli.run import Run, command, given

if TYPE_CHECKING:
    from tradelore.interfaces.cli.listing import Listing

_COLOURS = {"profitable": "bold green", "losing": "bold red", "flagged": "bold red"}


@command
def beliefs(
    run: Run,
    symbol: options.Symbol = None,
    signal: options.Signal = None,
    side: options.Side = None,
    volatility: Annotated[str | None, option("Only this volatility.", "low|mid|high")] = None,
    trend: Annotated[str | None, option("Only this trend.", "up|down|flat")] = None,
    by: Annotated[
        str | None,
        option("Any of signal, side, symbol, volatility and trend, with commas. The rest is pooled.", "LIST"),
    ] = None,
    as_of: options.AsOf = None,
    limit: options.Limit = 10,
    offset: options.Offset = 0,
) -> None:
    """Show which setups are profitable, losing or unsettled, the most telling first."""
    run.show(run.call(QUERY_BELIEFS, **given(locals())), _show_beliefs)


@command
def behaviour(
    run: Run,
    account: options.Account = None,
    signal: options.Signal = None,
    symbol: options.Symbol = None,
    provenance: options.Provenance = None,
    as_of: options.AsOf = None,
) -> None:
    """Check for costly habits: holding losers, sizing, revenge, overtrading, overconfidence and decay."""
    run.show(run.call(QUERY_BEHAVIOUR, **given(locals())), _show_behaviour)


def _show_beliefs(out: "Listing", found: Beliefs) -> None:
    out.line(found.summary, "bold")
    for belief in found.beliefs:
        out.line()
        out.line(belief.proposition, _COLOURS.get(belief.standing, ""))
        out.pairs((f"  {name}", value) for name, value in _details(belief) if value)
    if found.total:
        out.line()
        more = f"Showing {len(found.beliefs):,} of {found.total:,}; page with --offset. "
        out.line(f"{more * (len(found.beliefs) < found.total)}Ranges are 95% credible intervals.", "dim")
    is_unpooled = any(each.symbol and each.trend for each in found.beliefs)
    if is_unpooled and found.total > 1 and not found.profitable + found.losing:
        out.line("To weigh more trades together, pool them, as with --by signal,side.", "dim")


def _details(belief: Belief) -> list[tuple[str, str]]:
    from tradelore.core.memory.citing import result_in  # It loads NumPy.

    rate, mean, chance = belief.win_rate_interval, belief.mean_interval, belief.probability_profitable
    span = f"{result_in(mean.low, belief.unit)} to {result_in(mean.high, belief.unit)}; " if mean else ""
    odds = "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"
    worth = round(belief.effective_trades)
    return [
        ("Mean", f"{span}{odds} likely to be above zero"),
        ("Win rate", f"{rate.low:.0%} to {rate.high:.0%}"),
        ("Trades", _origins(belief.provenance) + f", worth {worth:,} independent" * (worth < belief.trades)),
        ("For", ", ".join(each.id for each in belief.trades_for)),
        ("Against", ", ".join(each.id for each in belief.trades_against)),
    ]


def _show_behaviour(out: "Listing", found: Behaviour) -> None:
    out.line(found.summary, "bold")
    if found.provenance:
        out.line(f"Trades: {_origins(found.provenance)}.", "dim")
    for each in found.findings:
        out.line()
        out.line(_title(each), _COLOURS.get(each.status, "bold"))
        out.pairs([("", each.sentence)])
    if found.calibration:
        header = ("Confidence", "Trades", "Stated", "Won")
        rows = [
            (
                f"{each.low:.0%} to {each.high:.0%}",
                f"{each.trades:,}",
                f"{each.mean_confidence:.0%}",
                f"{each.win_rate:.0%}",
            )
            for each in found.calibration
        ]
        out.line()
        out.records(header, rows, figures=header[1:])


def _title(finding: Finding) -> str:
    from tradelore.interfaces.reports.figures import p_equals  # It loads NumPy.

    chance = "" if finding.p_value is None else f", {p_equals(finding.p_value)}"
    title = f"{finding.habit.capitalize()}: {finding.status}".replace("_", " ")
    return f"{title} ({count(finding.trades, 'trade')}{chance})"


def _origins(provenance: dict[Provenance, int]) -> str:
    return ", ".join(f"{trades:,} {origin}" for origin, trades in provenance.items())
