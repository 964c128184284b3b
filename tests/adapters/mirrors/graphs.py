"""Fixtures for the graph's tests, and the whole of a graph as values that can be compared."""

from collections import Counter
from contextlib import ExitStack, closing
from uuid import uuid4

import pytest
from lxml import etree

from tests.falkordb_server import falkordb_server
from tradelore.adapters.mirrors.graph.graphml import graphml
from tradelore.adapters.mirrors.graph.mirror import graph_mirror
from tradelore.adapters.settings import Values

HOSTILE = (
    "\\",
    '\\" }) DETACH DELETE n //',
    "'] RETURN 1 /* `a`: {b: $before} \\u0000 \\n \\\\",
    "]]></data><!-- &amp; é 📉 \ufffe [bold]x[/bold]",
)
CONTROLS = "\x01a\tb\r\nc\x1b[2J\x7f\x85\u2028"


@pytest.fixture(scope="module")
def falkordb():
    with falkordb_server() as server:
        yield server


@pytest.fixture
def new_mirror(falkordb):
    with ExitStack() as stack:
        yield lambda server=falkordb, name=None: stack.enter_context(
            closing(graph_mirror(Values(graph_url=server.url, graph_name=name or uuid4().hex)))
        )


@pytest.fixture
def mirror(new_mirror):
    return new_mirror()


def held(mirror):
    """Lists, so that a duplicate shows."""
    nodes = mirror.server.read(
        "MATCH (n) WHERE NOT n:TradeloreCursor RETURN labels(n)[0], n.key, properties(n)"
    )
    edges = mirror.server.read("MATCH (a)-[e]->(b) RETURN type(e), a.key, b.key, id(e)")
    return _sorted([(label, key, dict(stated)) for label, key, stated in nodes], [each[:3] for each in edges])


def exported(service):
    root = etree.fromstring("".join(graphml(service, Counter())).encode())
    read = {
        "string": str,
        "long": int,
        "double": lambda x: float(f"{float(x):.15g}"),
        "boolean": "true".__eq__,
    }
    kinds = {key.get("id"): read[key.get("attr.type")] for key in root.iter("{*}key")}
    nodes = [
        (node.get("id"), {data.get("key"): kinds[data.get("key")](data.text or "") for data in node})
        for node in root.iter("{*}node")
    ]
    keys = {id: stated["key"] for id, stated in nodes}
    edges = [
        [each[0].text, keys[each.get("source")], keys[each.get("target")]] for each in root.iter("{*}edge")
    ]
    return _sorted([(stated.pop("label"), stated["key"], stated) for _, stated in nodes], edges)


def _sorted(nodes, edges):
    return sorted(nodes, key=lambda node: node[:2]), sorted(edges)
