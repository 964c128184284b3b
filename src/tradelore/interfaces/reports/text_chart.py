"""Curves drawn in characters. Each has a stroke of its own, so none needs colour to be told apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rich.text import Text

from tradelore.core.domain.wording import money

AXIS_WIDTH = 14


class Stroke(NamedTuple):
    level: str
    upright: str
    rise: str
    """The corners at the start and at the end of a step up."""
    fall: str


THIN = Stroke("─", "│", "╯╭", "╮╰")
THICK = Stroke("━", "┃", "┛┏", "┓┗")
DOTTED = Stroke("·", "", "", "")


def ascii_stroke(mark: str) -> Stroke:
    return Stroke(mark, "", "", "")


class Line(NamedTuple):
    values: Sequence[float]
    stroke: Stroke
    style: str


def chart(times: Sequence[int], lines: Sequence[Line], *, width: int, height: int) -> list[Text]:
    """Later lines are drawn over earlier ones. Every line's high and low is drawn, however brief."""
    columns = max(width - AXIS_WIDTH, 2)
    low = min(0.0, *(min(line.values) for line in lines))
    high = max(0.0, *(max(line.values) for line in lines))

    def row_of(value: float) -> int:
        return round((high - value) / ((high - low) or 1) * (height - 1))

    grid = [[(" ", "")] * columns for _ in range(height)]
    for line in lines:
        previous = row_of(0)
        for column, row in enumerate(map(row_of, _by_column(times, line.values, columns))):
            for at, mark in _step(previous, row, line.stroke).items():
                grid[at][column] = mark, line.style
            previous = row
    labels = {row_of(value): _label(value) for value in (0, high, low)}
    return [
        Text.assemble((f"{labels.get(row, ''):>{AXIS_WIDTH - 2}} |", "dim"), *cells)
        for row, cells in enumerate(grid)
    ]


def _by_column(times: Sequence[int], series: Sequence[float], columns: int) -> list[float]:
    values, moments = np.array(series), np.array(times) - times[0]
    column_of = np.rint(moments / max(int(moments[-1]), 1) * (columns - 1)).astype(int)
    shown = values[np.searchsorted(column_of, np.arange(columns), "right") - 1]
    for extreme in (values.argmax(), values.argmin()):
        if values[extreme]:  # The last column is kept for the final result.
            shown[min(column_of[extreme], columns - 2)] = values[extreme]
    return [float(value) for value in shown]


def _step(start: int, end: int, stroke: Stroke) -> dict[int, str]:
    """The marks of one column, by row. Rows count downwards."""
    if start == end or not stroke.upright:
        return {end: stroke.level}
    corners = stroke.rise if end < start else stroke.fall
    upright = dict.fromkeys(range(min(start, end), max(start, end)), stroke.upright)
    return upright | {start: corners[0], end: corners[1]}


def _label(value: float) -> str:
    if abs(value) >= 1e9:
        return f"{value:+.2e}"
    return f"{value:+,.0f}" if abs(value) >= 100 else money(value) if value else "0"
