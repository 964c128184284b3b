"""Loaded by every Python that the tests start for freqtrade. It refuses to reach beyond this machine."""

import sys


def _loopback_only(event, arguments):
    address = {"socket.connect": arguments[1:2], "socket.getaddrinfo": (arguments,)}.get(event)
    if address and isinstance(address[0], tuple) and address[0][0] != "127.0.0.1":
        print(f"OUTSIDE HOST: {address[0][0]}", file=sys.stderr)
        raise OSError("the tests may reach only 127.0.0.1")


sys.addaudithook(_loopback_only)
