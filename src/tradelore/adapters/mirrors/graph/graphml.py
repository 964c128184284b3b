"""The graph as GraphML, a page at a time. Only the keys of pairs, regimes and agents stay in memory."""

import re
from collections import Counter
from collections.abc import Iterator
from xml.sax.saxutils import escape

from tradelore.service.mirrors.graph.drawing import whole
from tradelore.service.mirrors.graph.model import EDGES, NODES, SHARED, Properties, Value
from tradelore.service.service import Service

_TYPES = {str: "string", int: "long", float: "double", bool: "boolean"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_IN_AN_ID = re.compile("[^A-Za-z0-9.-]")


def graphml(service: Service, counts: Counter[str]) -> Iterator[str]:
    """Of one snapshot of the book. `counts` is told the number of `nodes` and `edges`."""
    yield from _head()
    shared: set[tuple[str, str]] = set()
    with service.reading() as work:
        for part in whole(work.session):
            for label, nodes in part.nodes.items():
                new = [key for key in nodes if (label, key) not in shared]
                shared.update((label, key) for key in new if label in SHARED)
                counts["nodes"] += len(new)
                yield from (_node(label, key, nodes[key]) for key in new)
            for type, edges in part.edges.items():
                counts["edges"] += len(edges)
                yield from (_edge(type, *ends) for ends in edges)
    yield "</graph>\n</graphml>\n"


def _head() -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    kinds = {"label": str, "key": str} | {
        name: kind for each in NODES.values() for name, kind in each.items()
    }
    for name, kind in kinds.items():
        yield f'<key id="{name}" for="node" attr.name="{name}" attr.type="{_TYPES[kind]}"/>\n'
    yield '<key id="relation" for="edge" attr.name="label" attr.type="string"/>\n'
    yield '<graph id="tradelore" edgedefault="directed">\n'


def _node(label: str, key: str, properties: Properties) -> str:
    data = "".join(f'<data key="{name}">{_text(value)}</data>' for name, value in properties.items())
    return f'<node id="{_id(label, key)}"><data key="label">{label}</data>{data}</node>\n'


def _edge(type: str, source: str, target: str) -> str:
    ends = f'source="{_id(EDGES[type].source, source)}" target="{_id(EDGES[type].target, target)}"'
    return f'<edge {ends}><data key="relation">{type}</data></edge>\n'


def _id(label: str, key: str) -> str:
    return f"{label}:{_NOT_IN_AN_ID.sub(lambda found: f'_{ord(found[0]):x}_', key)}"


def _text(value: Value) -> str:
    """XML has no way to write most control characters, and reads a bare carriage return as a line feed."""
    if isinstance(value, str):
        return escape(_NOT_IN_XML.sub("\ufffd", value), {"\r": "&#13;"})
    return str(value).lower()
