"""Inclusion and consistency proofs, as RFC 6962 defines them and RFC 9162 checks them.

Leaves count from 1. Making a proof reads a logarithmic number of stored nodes.
"""

from collections.abc import Sequence

from tradelore.core.ledger.merkle import HASH_BYTES, NodesAt, parent_hash


def inclusion(number: int, size: int, nodes_at: NodesAt) -> list[bytes]:
    """The hashes that lead from leaf `number` to the root of the first `size` leaves."""
    path, start, end = [], 0, size
    while end - start > 1:
        split = _split(start, end)
        path.append(_subtree(split, end, nodes_at) if number <= split else _subtree(start, split, nodes_at))
        start, end = (start, split) if number <= split else (split, end)
    return path[::-1]


def consistency(earlier: int, size: int, nodes_at: NodesAt) -> list[bytes]:
    """The hashes that show the tree of `size` leaves to begin with that of `earlier` leaves."""
    path, start, end = [], 0, size
    while end > earlier:
        split = _split(start, end)
        path.append(_subtree(split, end, nodes_at) if earlier <= split else _subtree(start, split, nodes_at))
        start, end = (start, split) if earlier <= split else (split, end)
    if start:
        path.append(_subtree(start, end, nodes_at))
    return path[::-1]


def is_included(leaf: bytes, number: int, size: int, path: Sequence[bytes], root: bytes) -> bool:
    climbed = _climb(leaf, number - 1, size - 1, path) if 1 <= number <= size else None
    return climbed is not None and climbed[1] == root


def is_consistent(earlier: int, earlier_root: bytes, size: int, root: bytes, path: Sequence[bytes]) -> bool:
    if not 1 <= earlier < size:
        return earlier == size and earlier_root == root and not path
    nodes = list(path) if earlier & (earlier - 1) else [earlier_root, *path]
    shift = (earlier & -earlier).bit_length() - 1
    return bool(nodes) and _climb(nodes[0], (earlier - 1) >> shift, (size - 1) >> shift, nodes[1:]) == (
        earlier_root,
        root,
    )


def _climb(node: bytes, index: int, last: int, path: Sequence[bytes]) -> tuple[bytes, bytes] | None:
    """The root of the leaves up to this node, and that of them all. None if the path has the wrong length."""
    prefix = node
    for sibling in path:
        if not last or len(sibling) != HASH_BYTES:
            return None
        if index & 1 or index == last:
            prefix, node = parent_hash(sibling, prefix), parent_hash(sibling, node)
            while index and not index & 1:
                index, last = index >> 1, last >> 1
        else:
            node = parent_hash(node, sibling)
        index, last = index >> 1, last >> 1
    return None if last else (prefix, node)


def _split(start: int, end: int) -> int:
    return start + (1 << (end - start - 1).bit_length() - 1)


def _subtree(start: int, end: int, nodes_at: NodesAt) -> bytes:
    width = end - start
    if width & (width - 1):
        split = _split(start, end)
        return parent_hash(_subtree(start, split, nodes_at), _subtree(split, end, nodes_at))
    offset = (width.bit_length() - 1) * HASH_BYTES
    return nodes_at(end)[offset : offset + HASH_BYTES]
