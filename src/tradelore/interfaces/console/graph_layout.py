"""Where each node and edge of a graph goes: a column for each step from the centre, and no crossings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tradelore.core.domain.trade import Trade
from tradelore.core.domain.values import UNKNOWN
from tradelore.core.domain.wording import money
from tradelore.interfaces.console.rendering import link
from tradelore.service.views.cards import Card
from tradelore.service.views.graph import Branch, Graph, Name, Record, Regime

WIDTH, HEIGHT = 190, 58
_COLUMN, _ROW, _LABEL = 330, 68, 92
_MARGIN = 4


class Node(NamedTuple):
    kind: str
    title: str
    detail: str
    address: str
    """Of the graph around it."""
    page: str | None = None
    """Where else the console tells of it."""
    provenance: str | None = None
    tone: str = ""


class Edge(NamedTuple):
    relation: str
    path: str
    x: float
    y: float
    """Where its label is centred."""
    is_inward: bool


@dataclass(slots=True)
class Drawing:
    """A node is placed by the middle of its left side."""

    nodes: list[tuple[Node, float, float]] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)

    @property
    def frame(self) -> tuple[float, float, float, float]:
        across, down = [x for _, x, _ in self.nodes], [y for _, _, y in self.nodes]
        left, top = min(across) - _MARGIN, min(down) - HEIGHT / 2 - _MARGIN
        return left, top, max(across) + WIDTH + _MARGIN - left, max(down) + HEIGHT / 2 + _MARGIN - top


def node_of(record: Record) -> Node:
    if isinstance(record, Name):
        listed = link("decisions" if record.kind == "agent" else "trades", **{record.kind: record.name})
        return Node(record.kind, record.name, "", link("graph", **{record.kind: record.name}), listed)
    if isinstance(record, Regime):
        address = link("graph", **record._asdict())
        return Node("regime", f"volatility {record.volatility}", f"trend {record.trend}", address)
    if isinstance(record, Card):
        return Node(
            "decision",
            f"{record.outcome}: {record.symbol} {record.side}",
            f"{record.at:%Y-%m-%d %H:%M}",
            link("graph", decision=record.id),
            link("decisions", record.id),
            record.judged.provenance if record.judged else None,
            "bad" if record.vetoed_by else "",
        )
    status = record.status if isinstance(record, Trade) and not record.is_finished else None
    result = status or (UNKNOWN if record.pnl is None else money(record.pnl, record.currency))
    return Node(
        "trade",
        f"{record.symbol} {record.side}",
        f"{result} · {record.closed_at:%Y-%m-%d}" if record.closed_at else result,
        link("graph", trade=record.id, account=record.account),
        link("trades", record.id, account=record.account),
        record.provenance,
        "" if status or not record.pnl else "up" if record.pnl > 0 else "down",
    )


def draw(graph: Graph) -> Drawing:
    """The centre comes first."""
    drawing = Drawing([(node_of(graph.centre), 0, 0)] if graph.centre else [])
    _hang(drawing, graph.left, 0, 0, -1)
    _hang(drawing, graph.right, 0, 0, 1)
    return drawing


def _hang(drawing: Drawing, branches: Sequence[Branch], x: float, y: float, way: int) -> None:
    """Each edge bends near the parent and runs straight to the child, so that its label has room."""
    top, column = y - _ROW * _rows(branches) / 2, x + way * _COLUMN
    start, end = (x + WIDTH, column) if way > 0 else (x, column + WIDTH)
    bend = end - way * (_LABEL + 8)
    for branch in branches:
        height = _ROW * _rows(branch.branches)
        row, top, half = top + height / 2, top + height, (start + bend) / 2
        path = f"M{start} {y}H{start + way * 8}C{half} {y} {half} {row} {bend} {row}H{end}"
        drawing.edges.append(
            Edge(branch.relation, path, end - way * (_LABEL / 2 + 8), row - 5, branch.is_inward)
        )
        drawing.nodes.append((node_of(branch.record), column, row))
        _hang(drawing, branch.branches, column, row, way)


def _rows(branches: Sequence[Branch]) -> int:
    return sum(_rows(each.branches) for each in branches) or 1
