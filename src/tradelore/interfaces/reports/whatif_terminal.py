"""The what-if report in a terminal: the short form, ending in the conclusion.

Everything is printed as `Text`, never as a string, so stored text cannot act as markup. Control
characters, and those that the output's encoding lacks, are replaced.
"""

from rich import box
from rich.console import Console
from rich.panel import Panel
from rich.table import Table as Grid
from rich.text import Text

from tradelore.core.domain.values import from_microseconds
from tradelore.core.research.conclusion import Conclusion
from tradelore.core.research.whatif import WhatIf
from tradelore.interfaces.reports import whatif_tables as tables
from tradelore.interfaces.reports import whatif_wording as wording
from tradelore.interfaces.reports.text_chart import AXIS_WIDTH, Line, chart
from tradelore.interfaces.reports.whatif_tables import HEADINGS, SERIES, Table

_MAX_WIDTH = 100
_SIGNALS = 6
_SETUPS = 5
_STANDINGS = 3
_SENTENCES = 8
_COLOURS: dict[Conclusion, str] = {
    "helped": "green",
    "only traded less": "yellow",
    "would have cost you": "red",
    "too few trades to tell": "blue",
}


def show(report: WhatIf, console: Console) -> None:
    out, headline = _Printer(console), report.headline
    out.line(f"{HEADINGS['title']}: {', '.join(report.sources)}", "bold")
    out.line(wording.scope(report))
    if report.coverage.provenances:
        out.line(f"Provenance: {', '.join(wording.provenances(report))}")
    if headline.trades:
        _show_curves(report, out)
        _show_split(report, out)
        _show_setups(report, out)
        out.heading("patterns")
        out.bullets(wording.findings(report))
        out.bullets([wording.sizing(report), wording.fees(report)])
        if len(report.policies) > 1:
            out.heading("policies")
            out.table(tables.policies(report))
    if report.other_currencies:
        out.heading("currencies")
        out.table(tables.currencies(report))
    for heading, sentences in (("warnings", list(report.warnings)), ("caveats", wording.caveats(report))):
        if sentences:
            out.heading(heading)
            out.bullets(sentences, limit=_SENTENCES if heading == "warnings" else len(sentences))
    out.panel(report.conclusion.capitalize(), wording.summary(headline), _COLOURS[report.conclusion])


class _Printer:
    def __init__(self, console: Console) -> None:
        self._console = console
        self.width = min(console.width, _MAX_WIDTH)

    def text(self, words: str, style: str = "") -> Text:
        printable = "".join(character if character.isprintable() else " " for character in words)
        encoding = self._console.encoding
        return Text(printable.encode(encoding, "replace").decode(encoding), style)

    def print(self, part: Text | Grid | Panel) -> None:
        self._console.print(part, width=self.width)

    def line(self, words: str = "", style: str = "") -> None:
        self.print(self.text(words, style))

    def heading(self, key: str) -> None:
        self.line()
        self.line(HEADINGS[key], "bold underline")

    def bullets(self, sentences: list[str], limit: int = _SENTENCES) -> None:
        grid = Grid.grid(padding=(0, 1))
        grid.add_column(overflow="fold")
        grid.add_column(overflow="fold")
        for sentence in sentences[:limit]:
            grid.add_row(Text("-"), self.text(sentence))
        if len(sentences) > limit:
            grid.add_row(Text(), self.text(tables.left_out(len(sentences) - limit), "dim"))
        self.print(grid)

    def grid(self, table: Table, limit: int | None = None) -> Grid:
        # Rich's default for a cell that is too long is an ellipsis, which hides digits and is not ASCII.
        grid = Grid(box=None, pad_edge=False, header_style="dim")
        last = len(table.header) - 1
        for column, name in enumerate(table.header):
            is_words = column == 0 or (column == last and name == "Conclusion")
            grid.add_column(
                self.text(name),
                justify="left" if is_words else "right",
                no_wrap=not is_words,
                overflow="fold",
            )
        for row in table.rows[:limit]:
            name = f"{row.cells[0]} ({row.mark})" if row.mark else row.cells[0]
            grid.add_row(*map(self.text, (name, *row.cells[1:])), style="bold" if row.mark else "")
        return grid

    def table(self, table: Table, limit: int | None = None) -> None:
        self.print(self.grid(table, limit))
        if limit and len(table.rows) > limit:
            self.line(tables.left_out(len(table.rows) - limit), "dim")

    def panel(self, title: str, words: str, colour: str) -> None:
        body = Text.assemble(self.text(title, f"bold {colour}"), "\n", self.text(words))
        self.line()
        self.print(Panel(body, box=box.ROUNDED, border_style=colour))


def _show_curves(report: WhatIf, out: _Printer) -> None:
    curves = report.curves
    drawn = [("ungated", curves.ungated, "o", "yellow")]
    if report.headline.acted_on:
        drawn += [("placebo", curves.placebo, ".", ""), ("gated", curves.gated, "#", "cyan")]
    out.heading("equity")
    equity = [Line(curve.equity, mark, style) for _, curve, mark, style in drawn]
    for row in chart(curves.times, equity, width=out.width, height=9):
        out.print(row)
    out.line(HEADINGS["drawdown"], "bold underline")
    drawdown = [Line(curve.drawdown, mark, style) for _, curve, mark, style in drawn]
    for row in chart(curves.times, drawdown, width=out.width, height=4):
        out.print(row)
    start, end = (f"{from_microseconds(curves.times[index]):%Y-%m-%d}" for index in (0, -1))
    legend = Text("  ").join(Text(f"{mark} {SERIES[key]}", style) for key, _, mark, style in drawn)
    legend.align("center", max(len(legend) + 2, out.width - AXIS_WIDTH - len(start) - len(end)))
    out.print(Text.assemble(" " * AXIS_WIDTH, (start, "dim"), legend, (end, "dim")))
    out.line()
    out.table(tables.results(report.headline))
    out.line(wording.actions(report.headline))


def _show_split(report: WhatIf, out: _Printer) -> None:
    if not report.headline.acted_on:
        return
    by_outcome, by_cause = tables.splits(report.headline)
    out.heading("split")
    pair = Grid.grid(padding=(0, 6))
    pair.add_row(out.grid(by_outcome), out.grid(by_cause))
    out.print(pair)
    out.bullets(wording.tests(report.headline))


def _show_setups(report: WhatIf, out: _Printer) -> None:
    out.heading("setups")
    out.line(wording.costly_setups(report))
    if len(report.signals) < len(report.setups):
        out.line()
        out.table(tables.setups(report, report.signals), _SIGNALS)
    out.line()
    out.table(tables.setups(report, report.setups), _SETUPS)
    out.line(wording.expectancy_note(report), "dim")
    out.heading("today")
    out.line(wording.today(report))
    if restricted := [standing.rationale for standing in report.today if standing.action != "allow"]:
        out.bullets(restricted, _STANDINGS)
