import pytest

from tradelore.core.ledger import merkle, proofs
from tradelore.core.ledger.notes import Checkpoint, PublicKey

# The test vectors that Certificate Transparency's implementations of RFC 6962 share.
LEAVES = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f"]
ROOTS = [
    "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
    "fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125",
    "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77",
    "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
    "4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4",
    "76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef",
    "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c",
    "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328",
]
FIRST_OF_EIGHT = [
    "96a296d224f285c67bee93c30f8a309157f0daa35dc5b87e410b78630a09cfc7",
    "5f083f0a1a33ca076a95279832580db3e0ef4584bdff1f54c8a360f50de3031e",
    "6b47aaf29ee3c2af9af889bc1fb9254dabd31177f16232dd6aab035ca39bf6e4",
]
SIX_TO_EIGHT = [
    "0ebc5d3437fbe2db158b9f126a1d118e308181031d0a949f8dededebc558ef6a",
    "ca854ea128ed050b41b35ffc1b87b8eb2bde461e9e3b5596ece6b9d5975a0ae0",
    "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
]


def tree(leaves):
    nodes = {}
    for number, leaf in enumerate(leaves, 1):
        nodes[number] = merkle.nodes_for(number, leaf, nodes.get)
    return nodes.get


def test_roots_and_proofs_match_the_known_values():
    nodes = tree(map(bytes.fromhex, LEAVES))
    assert [merkle.root(size, nodes).hex() for size in range(1, 9)] == ROOTS
    assert [node.hex() for node in proofs.inclusion(1, 8, nodes)] == FIRST_OF_EIGHT
    assert [node.hex() for node in proofs.consistency(1, 8, nodes)] == FIRST_OF_EIGHT
    assert [node.hex() for node in proofs.consistency(6, 8, nodes)] == SIX_TO_EIGHT


def spoiled(path):
    yield [*path, bytes(32)]
    for place in range(len(path)):
        yield [*path[:place], bytes(32), *path[place + 1 :]]
        yield [*path[:place], *path[place + 1 :]]


@pytest.mark.parametrize("size", [1, 2, 7, 16, 21, 37])
def test_every_proof_holds_and_no_altered_one_does(size):
    nodes = tree(bytes([number]) for number in range(size))
    root = merkle.root(size, nodes)
    for number in range(1, size + 1):
        leaf, path = merkle.leaf_hash(bytes([number - 1])), proofs.inclusion(number, size, nodes)
        assert proofs.is_included(leaf, number, size, path, root)
        assert not proofs.is_included(leaf, number + 1, size, path, root)
        assert not any(proofs.is_included(leaf, number, size, each, root) for each in spoiled(path))
        earlier, path = merkle.root(number, nodes), proofs.consistency(number, size, nodes)
        assert proofs.is_consistent(number, earlier, size, root, path)
        assert not proofs.is_consistent(number, bytes(32), size, root, path)
        assert not any(proofs.is_consistent(number, earlier, size, root, each) for each in spoiled(path))


def test_a_verifier_key_has_the_id_that_the_signed_note_format_gives_it():
    key = PublicKey.parse("PeterNeumann+c74f20a3+ARpc2QcUPDhMQegwxbzhKqiBfsVkmqq/LDE4izWy10TW")
    assert key.id.hex() == "c74f20a3"


@pytest.mark.parametrize("note", ["", "origin\n1\nAAAA\n\n— origin AAAA\n", "origin\n1\n" + "A" * 43 + "=\n"])
def test_what_is_no_checkpoint_is_refused(note):
    with pytest.raises(ValueError, match="not a signed checkpoint"):
        Checkpoint.parse(note)
