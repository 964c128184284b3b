"""Builders and probes that many tests share."""

import json
import os
import subprocess
import sys
from contextlib import closing
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

import apsw
import pytest
from hypothesis import strategies as st

from tradelore import Book, Trade
from tradelore.core.domain.fills import Fill
from tradelore.core.domain.history import History, SourceFill, SourceTrade
from tradelore.core.domain.values import to_microseconds
from tradelore.core.gate.policy import policy_from_toml
from tradelore.core.market.candles import Candle, Series
from tradelore.core.operations.operation import Caller
from tradelore.core.operations.policies import ACTIVATE_POLICY
from tradelore.service.books import open_book
from tradelore.service.imports.histories import import_histories
from tradelore.store.locations import parse_location
from tradelore.store.projection import DERIVED_TABLES

START = datetime(2025, 1, 6, tzinfo=UTC)
SETUP = {"symbol": "BTC/USDT", "side": "long", "signal": "breakout"}


def hours(number):
    return START + timedelta(hours=number)


class Clock:
    def __init__(self):
        self.time = hours(10_000)

    def __call__(self):
        return to_microseconds(self.time)

    def advance(self, **span):
        self.time += timedelta(**span)


def trade(number, result=-1, **changes):
    """The `number`th of a run of trades that follow one another, each risking 100."""
    usual = {
        "id": f"t{number}",
        **SETUP,
        "opened_at": hours(2 * number),
        "closed_at": hours(2 * number + 1),
        "pnl": Decimal(str(result)) * 100,
        "pnl_r": float(result),
        "currency": "USDT",
    }
    return Trade(**usual | changes)


def record(book, *trades):
    for each in trades:
        stated = {field.name: getattr(each, field.name) for field in fields(each)}
        del stated["status"], stated["known_at"], stated["exposure"], stated["unconfirmed"]
        book.record_trade(**stated)


def lose(book, times, **changes):
    record(book, *(trade(number, **changes) for number in range(times)))


def ask(book, **changes):
    return book.gate(**{**SETUP, "stake": 1000} | changes)


def rising_candles(bars, symbol="BTCUSDT"):
    """Ever wilder, so that the regime is high and up once there are enough of them."""
    prices = [100 * 1.0001 ** (hour * hour) for hour in range(bars + 1)]
    candles = [
        Candle(hours(hour), prices[hour], prices[hour + 1], prices[hour], prices[hour + 1], None)
        for hour in range(bars)
    ]
    return Series(symbol, timedelta(hours=1), candles)


def activate(service, text, operation=ACTIVATE_POLICY, name="mine"):
    policy = policy_from_toml(text, name=name, source=f"{name}.toml")
    return call(service, operation, policy=policy)


def call(service, operation, caller=None, **fields):
    return service.call(operation, operation.request.parse(fields), caller)


def book_of(service, role, account=None, name=None):
    """The book as the holder of a token has it."""
    caller = Caller(name or role, role, account)
    return Book(SimpleNamespace(call=lambda operation, request: service.call(operation, request, caller)))


def history(trades, name="trades.csv", whole=True):
    return History(
        name, "test", [SourceTrade(each, f"row {row}", whole) for row, each in enumerate(trades, 2)]
    )


def execution(number, side, quantity, price, **changes):
    """The `number`th of a run of fills, an hour apart."""
    stated = {"id": str(number), "symbol": "ES", "side": side, "quantity": quantity, "price": price} | changes
    amounts = ("quantity", "price", "closes", "multiplier", "fees", "other_fees", "gross_pnl", "net_pnl")
    exact = {name: Decimal(str(stated[name])) for name in amounts if stated.get(name) is not None}
    return Fill(**{"at": hours(number), "provenance": "imported"} | stated | exact)


def load_fills(service, *files, **options):
    rows = [[SourceFill(each, f"row {row}") for row, each in enumerate(fills, 2)] for fills in files]
    return import_histories(service, [History("fills.csv", "test", fills=each) for each in rows], **options)


def load(service, *files, candles=()):
    histories = [history(trades, f"file{number}.csv") for number, trades in enumerate(files, 1)]
    return import_histories(service, histories, candles)


def tables(service, *names):
    with service.reading() as work:
        return {
            name: work.session.all(f"SELECT * FROM {name} ORDER BY {DERIVED_TABLES.get(name, 1)}")
            for name in names or DERIVED_TABLES
        }


def memory(service):
    return tables(service, "memory_cells", "memory_snapshots")


def event_types(service):
    return [row[1] for row in tables(service, "events")["events"]]


def opened(location, **options):
    return open_book(parse_location(location), **options)


def missing(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(what)


def edit(service, sql, values=()):
    """Change the database behind the log's back."""
    with service.store.write() as session:
        session.run(sql, values)


def tamper(path, sql):
    with closing(apsw.Connection(str(path))) as connection:
        connection.execute(sql).fetchall()
        return connection.total_changes()


def tradelore(*arguments, **options):
    """Run the real command in a process of its own."""
    command = [sys.executable, "-m", "tradelore", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False, **options
    )


def tradelore_json(*arguments):
    return json.loads(tradelore(*arguments, "--json").stdout)


@st.composite
def histories(draw, max_size=40):
    """Overlapping, mostly losing trades in a few setups and units, with ties in time."""
    trades = []
    for number in range(draw(st.integers(1, max_size))):
        opened, held = draw(st.integers(0, 80)), draw(st.sampled_from([0, 1, 1, 1, 2, 9]))
        result = draw(st.sampled_from([-1, -1, -1, -1.25, -0.5, 0, 2]))
        varied = {
            "symbol": draw(st.sampled_from(["BTC/USDT", "btcusdt", "ETHUSDT"])),
            "signal": draw(st.sampled_from(["breakout", "Breakout", "breakout", "dip"])),
            "volatility": draw(st.sampled_from(["mid", "mid", "unknown"])),
            "opened_at": hours(opened),
            "closed_at": hours(opened + held),
            "rationale": draw(st.sampled_from([None, "looked strong"])),
        }
        if not draw(st.integers(0, 19)):
            varied["pnl_r"] = None
        trades.append(trade(number, result, **varied))
    return trades
