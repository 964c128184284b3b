"""Programs that write to a book, and tell their parent what it has acknowledged, until they are killed."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import count

import tradelore
from tradelore.core.domain.history import History, SourceTrade
from tradelore.service.books import open_book
from tradelore.service.imports.histories import import_histories
from tradelore.store.locations import parse_location

IMPORTED_TRADES = 2100

_START = datetime(2025, 1, 6, tzinfo=UTC)
_SETUP = {"symbol": "BTC/USDT", "side": "long", "signal": "breakout"}


def write(book, number):
    """A verdict, a trade or a fill. Each is one event, and repeating it changes nothing."""
    id, at, reason = str(number), _START + timedelta(minutes=number), f"reason {number} " * 300
    if number % 3 == 0:
        return book.gate(**_SETUP, stake=1000, intent_id=id, rationale=reason).receipt
    if number % 3 == 1:
        return book.record_trade(**_SETUP, id=id, closed_at=at, pnl=number % 7 - 3, rationale=reason).id
    side = ("buy", "sell")[number % 2]
    book.record_fill(id=id, symbol="ETH/USDT", side=side, quantity=1, price=100, at=at, rationale=reason)
    return id


def keep_writing(parent, location, first):
    book = tradelore.Book(open_book(parse_location(location)))
    for number in count(first):
        parent.send((number, write(book, number)))


def import_ledger(service, progress=None):
    trades = (
        tradelore.Trade(
            id=f"t{number}", **_SETUP, closed_at=_START + timedelta(minutes=number), pnl=Decimal(1)
        )
        for number in range(IMPORTED_TRADES)
    )
    history = History("trades.csv", "test", [SourceTrade(each, each.id, True) for each in trades])
    return import_histories(service, [history], progress=progress)


def import_and_wait(parent, location):
    """It reports its start and each of its three batches, and then that it has closed."""
    parent.send(0)
    import_ledger(open_book(parse_location(location)), parent.send)
    parent.send("closed")
    parent.recv()
