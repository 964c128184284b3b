"""A real FalkorDB on loopback, for tests and benchmarks."""

from run import FALKORDB
from tests.redis_server import RedisServer
from tests.support import missing


def falkordb_server(*arguments: str) -> RedisServer:
    if not FALKORDB.exists():
        missing("FalkorDB is not installed")
    return RedisServer(*arguments, "--loadmodule", FALKORDB)
