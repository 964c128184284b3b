"""Canonical bytes and the Merkle tree over them."""
