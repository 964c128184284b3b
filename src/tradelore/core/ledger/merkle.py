"""The RFC 6962 Merkle tree over the log.

Leaves count from 1. Leaf `n` is stored with the roots of the perfect subtrees that end at it: itself,
then one more for each trailing zero bit of `n`. An append reads one earlier record on average, and
the root of any prefix of the log needs a logarithmic number.
"""

from collections.abc import Callable
from hashlib import sha256

HASH_BYTES = 32

NodesAt = Callable[[int], bytes]
"""Gives the joined subtree roots that end at a leaf, smallest first."""


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\x00" + data).digest()


def parent_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def nodes_for(number: int, data: bytes, nodes_at: NodesAt) -> bytes:
    """The subtree roots that leaf `number` completes."""
    node = leaf_hash(data)
    nodes = node
    width = 1
    while not number & width:
        node = parent_hash(nodes_at(number - width)[-HASH_BYTES:], node)
        nodes += node
        width *= 2
    return nodes


def root(size: int, nodes_at: NodesAt) -> bytes:
    """The root over the first `size` leaves."""
    if not size:
        return sha256(b"").digest()
    node = nodes_at(size)[-HASH_BYTES:]
    while size := size & (size - 1):
        node = parent_hash(nodes_at(size)[-HASH_BYTES:], node)
    return node
