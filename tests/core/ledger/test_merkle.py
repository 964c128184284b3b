from hashlib import sha256

from tradelore.core.ledger import merkle
from tradelore.core.ledger.canonical import canonical_bytes


def by_definition(leaves):
    """The Merkle tree hash, as section 2.1 of RFC 6962 defines it."""
    if len(leaves) < 2:
        return sha256(b"".join(b"\0" + leaf for leaf in leaves)).digest()
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return sha256(b"\1" + by_definition(leaves[:split]) + by_definition(leaves[split:])).digest()


def test_the_root_of_every_prefix_is_that_of_rfc_6962():
    leaves, nodes = [bytes([number]) * number for number in range(70)], {}
    for number, leaf in enumerate(leaves, 1):
        nodes[number] = merkle.nodes_for(number, leaf, nodes.get)
    for size in range(len(leaves) + 1):
        assert merkle.root(size, nodes.get) == by_definition(leaves[:size])


def test_canonical_bytes_do_not_depend_on_key_order():
    assert canonical_bytes({"b": [1, 0.1], "a": "é"}) == '{"a":"é","b":[1,0.1]}'.encode()
