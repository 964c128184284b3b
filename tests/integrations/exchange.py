"""As much of Binance's public API as freqtrade needs, spot and futures, on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

COINS = ("BTC", "ETH", "SOL", "XRP")
MIN_NOTIONAL = 5
PRICE = 100.0

_SECONDS = {"m": 60, "h": 3600, "d": 86_400}
_UNUSED_APIS = (
    *("private", "v1", "sapi", "sapiV2", "sapiV3", "sapiV4", "papi", "papiV2", "eapiPublic", "eapiPrivate"),
    *("dapiPublic", "dapiPrivate", "dapiPrivateV2", "dapiData", "fapiData"),
    *("fapiPublicV2", "fapiPublicV3", "fapiPrivate", "fapiPrivateV2", "fapiPrivateV3"),
)


class Exchange:
    """Set `prices[coin]` to move the order book, and `closes[coin]` to move the newest closed candle."""

    def __init__(self):
        self.prices = dict.fromkeys(COINS, PRICE)
        self.closes = dict.fromkeys(COINS, PRICE)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.exchange = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def config(self, *, futures=False):
        """The `exchange` block that points freqtrade here."""
        urls = {"public": f"{self.url}/api/v3", "fapiPublic": f"{self.url}/fapi/v1"}
        return {
            "name": "binance",
            "enable_ws": False,
            "ccxt_config": {
                "enableRateLimit": False,
                "options": {"fetchMarkets": {"types": ["linear" if futures else "spot"]}},
                "urls": {"api": dict.fromkeys(_UNUSED_APIS, f"{self.url}/unused") | urls},
            },
        }

    def answer(self, path, query):
        route, coin = path.rpartition("/")[2], query.get("symbol", "").removesuffix("USDT")
        if route == "exchangeInfo":
            return {"symbols": [_market(each, futures=path.startswith("/fapi")) for each in COINS]}
        if route in ("klines", "markPriceKlines"):
            return _klines(query, self.closes[coin])
        if route == "depth":
            level = [[str(self.prices[coin]), "1000000"]]
            return {"lastUpdateId": 1, "bids": level, "asks": level}
        return {"time": {"serverTime": int(time.time() * 1000)}, "fundingRate": []}.get(route)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        answer = self.server.exchange.answer(address.path, dict(parse_qsl(address.query)))
        body = json.dumps(answer).encode()
        self.send_response(404 if answer is None else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _market(coin, *, futures):
    steps = {"minQty": "0.0001", "maxQty": "1000000", "stepSize": "0.0001"}
    market = {
        "symbol": f"{coin}USDT",
        "status": "TRADING",
        "baseAsset": coin,
        "quoteAsset": "USDT",
        "baseAssetPrecision": 8,
        "quotePrecision": 8,
        "orderTypes": ["LIMIT", "MARKET"],
        "filters": [
            {"filterType": "PRICE_FILTER", "minPrice": "0.01", "maxPrice": "1000000", "tickSize": "0.01"},
            {"filterType": "LOT_SIZE", **steps},
            {"filterType": "MIN_NOTIONAL", "minNotional": MIN_NOTIONAL, "notional": MIN_NOTIONAL},
        ],
    }
    if futures:
        return market | {"contractType": "PERPETUAL", "deliveryDate": 4133404800000, "marginAsset": "USDT"}
    return market | {"isSpotTradingAllowed": True, "isMarginTradingAllowed": False}


def _klines(query, newest_close):
    """Flat candles, the last of which is still open."""
    step = int(query["interval"][:-1]) * _SECONDS[query["interval"][-1]] * 1000
    current = int(time.time() * 1000) // step * step
    limit = int(query.get("limit", 500))
    first = -(-int(query.get("startTime", current - (limit - 1) * step)) // step) * step
    rows = []
    for opened in range(first, current + 1, step)[:limit]:
        close = newest_close if opened >= current - step else PRICE
        prices = (PRICE, max(PRICE, close) + 0.5, min(PRICE, close) - 0.5, close)
        rows.append([opened, *map(str, prices), "1000", opened + step - 1, "100000", 10, "500", "50000", "0"])
    return rows
