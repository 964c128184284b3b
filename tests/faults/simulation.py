"""Agents, a broker's feed and a clock, all driven by one seed, played to a book and to the model."""

import random
from collections import Counter
from contextlib import closing
from datetime import timedelta
from decimal import Decimal

import pytest

from tests.faults import model
from tests.faults.crashes import AFTER_COMMIT, BEFORE_COMMIT, Crash, CrashingStore
from tests.support import Clock, activate, book_of, call, opened
from tradelore import Book
from tradelore.core.operations.audit import SIGN_CHECKPOINT
from tradelore.service.audit.verify import verify

_POLICY = f"""
[limits]
open_positions.max = {model.MAX_POSITIONS}
exposure.max = {model.MAX_EXPOSURE}
daily_loss.max = {model.MAX_DAILY_LOSS}
"""
_AGENTS = ("ann", "bob", "cy")
_SYMBOLS = ("BTCUSDT", "ETHUSDT")
_GAINS = {"breakout": (-6, -5, -4, -3, -2, 1), "dip": (-4, -2, 0, 3, 6)}
"""By how much the price may have moved in each signal's favour when it exits."""
_CRASH_SHARE = 0.2
_MOST_STATEMENTS = 30


class Simulation:
    """`seen` counts what happened, so that a test can tell a run that proves little."""

    def __init__(self, seed, location, key):
        self.seen = Counter()
        self._random = random.Random(seed)
        self._location = location
        self._key = key
        self._clock = Clock()
        self._model = model.Model()
        self._executed = []
        self._undelivered = []
        self._verdicts = []
        self._open()

    def run(self, steps):
        self._retried(lambda: activate(self._service, _POLICY))
        weights = {
            self._enter: 30,
            self._exit: 22,
            self._deliver_late: 10,
            self._repeat_fill: 3,
            self._correct_fill: 4,
            self._repeat_intent: 2,
            self._step_back: 3,
            self._sign: 1,
        }
        for step in range(steps):
            self._clock.advance(seconds=self._random.choice((0, 1, 20, 60, 120, 1800, 3600, 14_400)))
            self._random.choices(list(weights), list(weights.values()))[0]()
            self._compare(f"step {step}")
        while self._undelivered:
            self._deliver_late()
        self._compare("the end")
        with closing(opened(self._location)) as auditor:
            verification = verify(auditor)
        assert (verification.problems, verification.verdicts) == ((), len(self._verdicts))

    def close(self):
        self._service.close()

    def _open(self):
        self._service = opened(self._location, clock=self._clock, durable=False, key_path=lambda _: self._key)
        self._service.store = CrashingStore(self._service.store)
        self._service.notary = None  # Its timer follows the real clock, which no seed controls.

    def _retried(self, write):
        while True:
            if self._random.random() < _CRASH_SHARE:
                points = (BEFORE_COMMIT, AFTER_COMMIT, self._random.randrange(_MOST_STATEMENTS))
                self._service.store.point = self._random.choices(points, (1, 2, 6))[0]
            try:
                return write()
            except Crash as crash:
                self.seen[str(crash)] += 1
                self.close()
                self._open()

    def _ask(self, intent):
        return self._retried(lambda: book_of(self._service, "agent", intent["account"]).gate(**intent))

    def _enter(self):
        pick = self._random.choice
        setup = model.Setup(
            pick(("breakout", "breakout", "dip")),
            pick(("long",) * 5 + ("short",)),
            pick(("low", "mid")),
            pick(_SYMBOLS),
        )
        id, account, stake = f"i{len(self._verdicts)}", pick(_AGENTS), pick((800, 1000, 2000))
        intent = {"intent_id": id, "account": account, "stake": stake, "currency": "USDT", **setup._asdict()}
        verdict = self._ask(intent)
        expected = self._model.gate(id, setup, stake, self._clock.time)
        assert verdict.stake_factor == pytest.approx(float(expected), abs=2e-9), (id, verdict.rationale)
        self._verdicts.append((intent, verdict))
        self.seen.update([verdict.action, *(reason.code for reason in verdict.reasons)])
        fate, price = self._random.random(), self._random.randint(98, 102)
        if (quantity := int(verdict.stake / price)) and fate < 0.85:
            way = 1 if setup.side == "long" else -1
            labels = {"intent_id": id, "signal": setup.signal, "volatility": setup.volatility}
            self._execute(account, setup.symbol, way * quantity, price, stop_price=price - 5 * way, **labels)
        elif verdict.allow and fate < 0.92:
            self._retried(lambda: Book(self._service).release(id))
            self._model.release(id)

    def _exit(self):
        if held := [each for each in model.positions(self._executed) if each.held]:
            trade = self._random.choice(held)
            quantity = self._random.choice((1, 1, 1, 0.5)) * trade.held
            gain = self._random.choice(_GAINS.get(trade.setup.signal, (0,)))
            price = trade.first["price"] + trade.way * gain
            self._execute(
                trade.first["account"], trade.setup.symbol, -trade.way * (int(quantity) or 1), price
            )

    def _execute(self, account, symbol, quantity, price, **labels):
        fill = {
            "id": str(len(self._executed)),
            "account": account,
            "symbol": symbol,
            "side": "buy" if quantity > 0 else "sell",
            "quantity": abs(quantity),
            "price": price,
            "fees": Decimal(abs(quantity)) / 10,
            "at": self._clock.time,
            "currency": "USDT",
            **labels,
        }
        self._executed.append(fill)
        if self._random.random() < 0.2:
            self._undelivered.append(fill)
        else:
            self._deliver(fill)

    def _deliver(self, fill, correction=False):
        self._retried(lambda: book_of(self._service, "feed").record_fill(**fill, correction=correction))
        self._model.record(fill)

    def _deliver_late(self):
        if self._undelivered:
            self._deliver(self._undelivered.pop(self._random.randrange(len(self._undelivered))))
            self.seen["late"] += 1

    def _repeat_fill(self):
        if self._model.fills:
            self._deliver(self._random.choice(self._model.fills))
            self.seen["repeated"] += 1

    def _correct_fill(self):
        if self._model.fills:
            fill = self._random.choice(self._model.fills)
            changes = (("price", -2), ("price", 3), ("quantity", 1), ("at", timedelta(hours=-2)))
            name, change = self._random.choice(changes)
            fill = self._executed[int(fill["id"])] = fill | {name: fill[name] + change}
            self._deliver(fill, correction=True)
            self.seen["corrected"] += 1

    def _repeat_intent(self):
        if self._verdicts:
            intent, verdict = self._random.choice(self._verdicts)
            assert self._ask(intent).receipt == verdict.receipt

    def _step_back(self):
        self._clock.advance(seconds=-self._random.choice((30, 600, 7200, 30_000)))
        self.seen["step back"] += 1

    def _sign(self):
        self._retried(lambda: call(self._service, SIGN_CHECKPOINT))

    def _compare(self, when):
        book, expected = Book(self._service), model.positions(self._model.fills)
        trades = {each.id: each for each in book.trades(limit=1000)}
        assert trades.keys() == {f"fill:{each.first['id']}" for each in expected}, when
        for each in expected:
            trade = trades[f"fill:{each.first['id']}"]
            terms = (
                trade.signal,
                trade.side,
                trade.volatility,
                trade.symbol,
                trade.opened_at,
                trade.closed_at,
            )
            assert terms == (*each.setup, each.first["at"], each.closed_at), (when, trade)
            assert (trade.quantity, trade.pnl is None) == (each.entered, each.pnl is None), (when, trade)
            assert _is_near(trade.pnl, each.pnl), (when, trade)
            assert _is_near(trade.exposure, each.cost), (when, trade)
        stats = book.stats()
        assert stats.open_trades == sum(bool(each.held) for each in expected), when
        assert _is_near(stats.net_pnl.get("USDT"), sum(each.pnl or 0 for each in expected)), when


def _is_near(amount, exact):
    """The book rounds an average cost at its twelfth decimal, and the model never rounds."""
    return abs(float(amount or 0) - float(exact or 0)) < 1e-9
