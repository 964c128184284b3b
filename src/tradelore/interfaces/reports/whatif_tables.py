"""The tables of the what-if report, as text cells that the terminal and the page each lay out."""

from collections.abc import Sequence
from dataclasses import dataclass

from tradelore.core.domain.values import UNKNOWN
from tradelore.core.research.comparison import Comparison
from tradelore.core.research.conclusion import conclusion_of
from tradelore.core.research.patterns import Dimension
from tradelore.core.research.records import Record, SetupRecord
from tradelore.core.research.sample import Unit
from tradelore.core.research.whatif import WhatIf
from tradelore.interfaces.reports.figures import (
    INTERVAL,
    amount,
    in_currency,
    probability,
    result,
    share,
    size,
)
from tradelore.interfaces.reports.whatif_wording import setup_name

HEADINGS = {
    "title": "What the gate would have done",
    "equity": "Equity",
    "drawdown": "Drawdown",
    "split": "Where the change came from",
    "setups": "Which setups cost you",
    "today": "What the gate does today",
    "patterns": "Patterns and habits",
    "policies": "Policies side by side",
    "currencies": "Other currencies",
    "caveats": "Before you rely on this",
    "warnings": "Assumed while reading your files",
}
SERIES = {"ungated": "No gate", "placebo": "Placebo", "gated": "With the gate"}

_DIMENSIONS: dict[Dimension, str] = {
    "symbol": "Symbol",
    "side": "Side",
    "volatility": "Volatility",
    "trend": "Trend",
    "hour": "Entry hour (UTC)",
    "weekday": "Entry day (UTC)",
    "previous_result": "Last close",
    "holding_time": "Holding time",
}
_HOLDING_NOTE = "Holding time is an outcome, not a choice at entry, so it is never counted as a finding."


@dataclass(frozen=True, slots=True)
class Row:
    cells: tuple[str, ...]
    mark: str = ""
    """A word for a row that stands out."""
    record: Record | None = None


@dataclass(frozen=True, slots=True)
class Table:
    header: tuple[str, ...]
    rows: tuple[Row, ...]
    note: str = ""


def left_out(number: int) -> str:
    return f"{number:,} more not shown."


def results(comparison: Comparison) -> Table:
    stakes = {"ungated": 1.0, "placebo": comparison.exposure, "gated": comparison.exposure}
    outcomes = {"ungated": comparison.ungated, "placebo": comparison.placebo, "gated": comparison.gated}
    return Table(
        ("", f"Net{in_currency(comparison.currency)}", "Worst drawdown", "Exposure"),
        tuple(
            Row((name, amount(outcomes[key].net), size(outcomes[key].max_drawdown), share(stakes[key])))
            for key, name in SERIES.items()
        ),
    )


def splits(comparison: Comparison) -> tuple[Table, Table]:
    """The change made by the gate, divided in two ways. The last row of each is the total."""
    choosing, unit = comparison.choosing, "" if comparison.currency == UNKNOWN else comparison.currency
    total = Row(("Change", amount(comparison.change)))
    by_trade = (
        Row(("Loss avoided", amount(comparison.loss_avoided))),
        Row(("Profit forgone", amount(comparison.profit_forgone.copy_negate()))),
    )
    by_cause = (
        Row(("Trading less", amount(comparison.trading_less))),
        Row(("Choosing trades", amount(choosing.amount))),
    )
    return Table(("By outcome", unit), (*by_trade, total)), Table(("By cause", unit), (*by_cause, total))


def setups(report: WhatIf, rows: Sequence[SetupRecord]) -> Table:
    pooled = all(row.symbol is None for row in rows)
    return Table(
        _record_header("Signal, pooled" if pooled else "Setup", report),
        tuple(
            _record_row(
                setup_name(row), row.record, report.unit, "losing" if row.record.expectancy < 0 else "earning"
            )
            for row in rows
        ),
    )


def breakdowns(report: WhatIf) -> list[Table]:
    return [
        Table(
            _record_header(_DIMENSIONS[breakdown.dimension], report),
            tuple(
                _record_row(
                    each.name,
                    each.record,
                    report.unit,
                    "worse" if each.record.expectancy < each.others else "better",
                )
                for each in breakdown.slices
            ),
            _HOLDING_NOTE if breakdown.dimension == "holding_time" else "",
        )
        for breakdown in report.patterns.breakdowns
    ]


def policies(report: WhatIf) -> Table:
    return Table(
        ("Policy", "Exposure", "Net", "Drawdown", "Choosing", "p", "Conclusion"),
        tuple(
            Row(
                (
                    each.policy,
                    share(each.exposure),
                    amount(each.gated.net),
                    size(each.gated.max_drawdown),
                    *_test(each),
                )
            )
            for each in report.policies
        ),
    )


def currencies(report: WhatIf) -> Table:
    return Table(
        ("Currency", "Trades", SERIES["ungated"], SERIES["gated"], "Choosing", "p", "Conclusion"),
        tuple(
            Row(
                (
                    each.currency,
                    f"{each.trades:,}",
                    amount(each.ungated.net),
                    amount(each.gated.net),
                    *_test(each),
                )
            )
            for each in report.other_currencies
        ),
    )


def _test(comparison: Comparison) -> tuple[str, str, str]:
    choosing = comparison.choosing
    p_value = probability(choosing.p_value) if comparison.acted_on else "-"
    return amount(choosing.amount), p_value, conclusion_of(comparison)


def _record_header(subject: str, report: WhatIf) -> tuple[str, ...]:
    return subject, "Trades", "Won", "Net", "Mean R" if report.unit == "r" else "Mean", INTERVAL


def _record_row(name: str, record: Record, unit: Unit, direction: str) -> Row:
    interval = " to ".join(result(end, unit) for end in record.interval) if record.interval else "too few"
    cells = (
        name,
        f"{record.trades:,}",
        share(record.wins / record.trades),
        amount(record.net),
        result(record.expectancy, unit),
        interval,
    )
    return Row(cells, direction if record.stands_out else "", record)
