"""`serve`."""

import json
import logging
import signal
import sys
from contextlib import closing
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

import typer

from tradelore.core.operations.access import QUERY_TOKENS, TokensRequest
from tradelore.interfaces.cli.run import Run, command
from tradelore.service.books import open_book

DEFAULT_PORT = 8750

# A verdict gives up the interpreter at each query. Beside a busy thread, as when the MCP SDK loads or the
# book is verified, it would wait Python's usual 5 ms to get it back each time.
_SWITCH_SECONDS = 0.0002

_log = logging.getLogger("tradelore.server")


@command
def serve(
    run: Run,
    host: Annotated[str, typer.Option(help="The address to listen on.", metavar="ADDRESS")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(help="The port. 0 takes a free one.", metavar="N", min=0, max=65_535)
    ] = DEFAULT_PORT,
) -> None:
    """Serve the book over HTTP and MCP to bots and agents that hold a token, until interrupted."""
    from tradelore.interfaces.http.app import create_app
    from tradelore.interfaces.http.gateway import Gateway
    from tradelore.interfaces.http.lanes import Lanes
    from tradelore.interfaces.http.logs import json_logs
    from tradelore.interfaces.http.server import Server, listen, url_of

    sys.setswitchinterval(_SWITCH_SECONDS)
    values = run.settings.values
    tokens = run.book.call(QUERY_TOKENS, TokensRequest()).tokens
    with (
        listen(host, port) as listener,
        json_logs(values.log_level),
        closing(open_book(values.db, actor=values.actor, wait_seconds=0)) as impatient,
        closing(
            Lanes(run.book, impatient if isinstance(values.db, Path) else None, values.wait_seconds)
        ) as lanes,
    ):
        impatient.notary = run.book.notary
        gateway = Gateway(lanes, values.requests_per_second)
        server = Server(create_app(gateway, (host.lower(), *values.allowed_hosts)), gateway)
        for number in (signal.SIGINT, signal.SIGTERM):  # From before the address is announced.
            signal.signal(number, server.handle_exit)
        url = url_of(listener)
        print(
            json.dumps({"url": url}) if run.as_json else f"Serving {run.book.store.name} at {url}", flush=True
        )
        _log.info("started", extra={"fields": {"url": url}})
        if all(token.revoked_at for token in tokens):
            _log.warning("No token is in use; `tradelore token create --role agent --name NAME` makes one")
        if not ip_address(listener.getsockname()[0]).is_loopback:
            _log.warning("Tokens reach this address unencrypted; put a proxy with TLS in front")
        server.run([listener])
        _log.info("stopped")
