"""The lattice in Upstash Redis, in the key layout of the Trading Echo Lattice."""
