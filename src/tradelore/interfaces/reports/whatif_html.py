"""The what-if report as one HTML file that needs no network.

Stored text reaches the page only through Jinja's escaping. The charts are given numbers and our own
series names, and nothing else, because Plotly reads markup in its labels.
"""

from importlib.resources import files
from statistics import median
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from tradelore.core.domain.values import SIMULATED
from tradelore.core.research.records import Record
from tradelore.core.research.whatif import WhatIf
from tradelore.interfaces.reports import figures, whatif_findings, whatif_summary
from tradelore.interfaces.reports import whatif_tables as tables
from tradelore.interfaces.reports.table import MAX_ROWS, Table, left_out
from tradelore.interfaces.reports.whatif_caveats import caveats

_AXIS_REACH = 3
_PACKAGE = "tradelore.interfaces.reports"


class _Whisker(NamedTuple):
    """Positions along a table's axis, in percent."""

    zero: float
    low: float
    mean: float
    high: float


def render(report: WhatIf) -> str:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(tables=tables, whiskers=_whiskers, max_rows=MAX_ROWS, left_out=left_out)
    assets = files(_PACKAGE) / "templates"
    return environment.get_template("whatif.html").render(
        report=report,
        gate=whatif_summary,
        history=whatif_findings,
        caveats=caveats(report),
        figures=figures,
        simulated=SIMULATED,
        charts=_charts(report),
        style=(assets / "whatif.css").read_text(encoding="utf-8"),
        script=(assets / "whatif.js").read_text(encoding="utf-8"),
        plotly=get_plotlyjs() if report.headline.trades else "",
    )


def _charts(report: WhatIf) -> dict[str, Any]:
    curves, headline = report.curves, report.headline
    drawn = {"ungated": curves.ungated, "placebo": curves.placebo, "gated": curves.gated}
    places = -int(headline.ungated.net.as_tuple().exponent)
    return {
        "milliseconds": [time // 1000 for time in curves.times],
        "places": places,
        "series": [
            {
                "key": key,
                "name": name,
                "equity": [round(value, places) for value in drawn[key].equity],
                "drawdown": [round(value, places) for value in drawn[key].drawdown],
            }
            for key, name in tables.series(headline).items()
        ],
    }


def _whiskers(table: Table) -> list[_Whisker | None]:
    """Each row's interval on an axis that the whole table shares. A very wide one runs off its ends."""
    records = [row.record for row in table.rows]
    measured = [(record.expectancy, *record.interval) for record in records if record and record.interval]
    reach = _AXIS_REACH * median([max(-low, high) for _, low, high in measured] or [0.0])
    ends = [0.0, *(end for mean, low, high in measured for end in (mean, max(low, -reach), min(high, reach)))]
    low, span = min(ends), (max(ends) - min(ends)) or 1.0

    def whisker(record: Record | None) -> _Whisker | None:
        if record is None or record.interval is None:
            return None
        values = (0.0, record.interval[0], record.expectancy, record.interval[1])
        return _Whisker(*(round(4 + 92 * (value - low) / span, 1) for value in values))

    return [whisker(record) for record in records]
