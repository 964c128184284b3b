"""Prints records in a terminal."""

from collections.abc import Collection, Iterable, Sequence

from rich.cells import cell_len
from rich.table import Table as Grid

from tradelore.interfaces.reports.printer import Printer

_GAP = "  "
_MAX_REMARK_CHARACTERS = 400


class Listing(Printer):
    def records(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[str]],
        *,
        figures: Collection[str] = (),
        remarks: Sequence[str | None] = (),
    ) -> None:
        """One line a record, never cut short or wrapped, so that ids can be copied and lines searched."""
        lines = [header, *rows]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        for index, cells in enumerate(lines):
            padded = [
                f"{space}{cell}" if title in figures else f"{cell}{space}"
                for title, cell, width in zip(header, cells, widths, strict=True)
                for space in [" " * (width - cell_len(cell))]
            ]
            self._console.print(
                self._text(_GAP.join(padded).rstrip(), "" if index else "dim"), soft_wrap=True
            )
            if index and remarks and (remark := remarks[index - 1]):
                is_long = len(remark) > _MAX_REMARK_CHARACTERS
                self.pairs([("", remark[:_MAX_REMARK_CHARACTERS] + "..." * is_long)])

    def pairs(self, pairs: Iterable[tuple[str, str]]) -> None:
        grid = Grid.grid(padding=(0, 2))
        grid.add_column(style="dim", no_wrap=True)
        grid.add_column(overflow="fold")
        for name, value in pairs:
            grid.add_row(self._text(name), self._text(value))
        self.print(grid)
