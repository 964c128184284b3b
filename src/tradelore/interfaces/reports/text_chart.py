"""Step curves drawn in characters. Each curve has a mark of its own, so none needs colour to be told."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rich.text import Text

from tradelore.core.domain.wording import money

AXIS_WIDTH = 14


class Line(NamedTuple):
    values: Sequence[float]
    mark: str
    style: str


def chart(times: Sequence[int], lines: Sequence[Line], *, width: int, height: int) -> list[Text]:
    """Later lines are drawn over earlier ones. Every line's high and low is drawn, however brief."""
    columns = max(width - AXIS_WIDTH, 2)
    low = min(0.0, *(min(line.values) for line in lines))
    high = max(0.0, *(max(line.values) for line in lines))
    moments = np.array(times) - times[0]
    column_of = np.rint(moments / max(int(moments[-1]), 1) * (columns - 1)).astype(int)
    latest = np.searchsorted(column_of, np.arange(columns), "right") - 1
    grid = [[(" ", "")] * columns for _ in range(height)]
    for line in lines:
        values = np.array(line.values)
        shown = values[latest]
        for extreme in (values.argmax(), values.argmin()):
            if values[extreme]:
                shown[column_of[extreme]] = values[extreme]
        for column, value in enumerate(shown.tolist()):
            grid[round((high - value) / ((high - low) or 1) * (height - 1))][column] = line.mark, line.style
    labels = {0: _label(high), height - 1: _label(low)}
    return [
        Text.assemble((f"{labels.get(row, ''):>{AXIS_WIDTH - 2}} |", "dim"), *cells)
        for row, cells in enumerate(grid)
    ]


def _label(value: float) -> str:
    if abs(value) >= 1e9:
        return f"{value:+.2e}"
    return f"{value:+,.0f}" if abs(value) >= 100 else money(value)
