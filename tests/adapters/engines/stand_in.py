"""A loopback server that gives set answers, for the faults that a real bot or receiver will not show."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

HANG_UP = (None, None)


class Request(NamedTuple):
    route: str
    query: dict
    headers: dict
    body: bytes


class StandIn:
    """`answers[route]` is a status and a body, or a function from the request to them."""

    def __init__(self, **answers):
        self.answers = answers
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def sent(self, route):
        return [json.loads(request.body) for request in self.requests if request.route == route]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


class StandInBot(StandIn):
    """`closed` is listed as it stands, so put the newest first."""

    def __init__(self):
        self.config = {
            "runmode": "dry_run",
            "state": "running",
            "dry_run": True,
            "stake_currency": "USDT",
            "short_allowed": False,
            "force_entry_enable": True,
            "position_adjustment_enable": False,
        }
        self.pairs, self.open, self.closed = ["BTC/USDT"], [], []
        super().__init__(
            show_config=(200, self.config),
            whitelist=(200, {"whitelist": self.pairs}),
            status=(200, self.open),
            trades=self._page,
            **dict.fromkeys(("forceenter", "forceexit", "pause", "start"), (200, {})),
        )

    def _page(self, request):
        return 200, {"trades": self.closed[int(request.query["offset"]) :][: int(request.query["limit"])]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, stand_in = urlsplit(self.path), self.server.stand_in
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        route = address.path.rpartition("/")[2]
        request = Request(route, dict(parse_qsl(address.query)), dict(self.headers), body)
        stand_in.requests.append(request)
        answer = stand_in.answers.get(route, (404, {}))
        status, content = answer(request) if callable(answer) else answer
        if status:
            reply = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass
