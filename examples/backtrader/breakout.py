"""A breakout strategy on made-up candles, first on its own and then behind the gate.

pip install backtrader && python examples/backtrader/breakout.py
"""

import random
from collections import Counter
from datetime import datetime, timedelta

import backtrader as bt

from tradelore.integrations.backtrader import TradeloreGate


class MadeUp(bt.feed.DataBase):
    """Hourly prices that keep returning to 100, where buying a breakout loses."""

    def start(self):
        self.dice, self.price, self.hour = random.Random(7), 100.0, 0

    def _load(self):
        self.hour += 1
        start, self.price = (
            self.price,
            round(self.price + (100 - self.price) / 10 + self.dice.gauss(0, 0.5), 2),
        )
        self.lines.datetime[0] = bt.date2num(
            datetime.fromisoformat("2025-01-01") + timedelta(hours=self.hour)
        )
        self.lines.open[0], self.lines.close[0] = start, self.price
        self.lines.high[0], self.lines.low[0] = max(start, self.price) + 0.1, min(start, self.price) - 0.1
        return self.hour <= 2000


class Breakout(bt.Strategy):
    def __init__(self):
        self.high = bt.ind.Highest(self.data.high(-1), period=12)
        self.verdicts = []

    def next(self):
        price = self.data.close[0]
        if not self.position and price > self.high[0]:
            entry, _stop, _target = self.buy_bracket(
                size=100,
                exectype=bt.Order.Market,
                stopprice=round(price - 1, 2),
                limitprice=round(price + 2, 2),
                signal="breakout",
                rationale=f"Closed at {price:.2f}, above the 12-hour high of {self.high[0]:.2f}.",
                confidence=0.6,
            )
            self.verdicts.append(entry.info.get("verdict"))


class GatedBreakout(TradeloreGate, Breakout):
    tradelore = {"currency": "USD"}  # noqa: RUF012


def run(strategy):
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.adddata(MadeUp(), name="ACME")
    cerebro.addstrategy(strategy)
    cerebro.broker.setcash(50_000)
    cerebro.broker.setcommission(commission=0.0005)
    [finished] = cerebro.run()
    print(f"{strategy.__name__}: {cerebro.broker.getvalue() - 50_000:+,.2f} USD")
    return finished


if __name__ == "__main__":
    run(Breakout)
    gated = run(GatedBreakout)
    actions = Counter(verdict.action for verdict in gated.verdicts)
    print(f"Allowed {actions['allow']}, resized {actions['resize']}, blocked {actions['block']}.")
    print("Last verdict:", gated.verdicts[-1].rationale)

    book = gated.tradelore_book
    [last] = book.trades(status="closed", limit=1)
    print("\nThe last trade:")
    for step in book.timeline(last.id).steps:
        print(f"{step.at:%m-%d %H:%M}  {step.kind:8}  {step.summary} {step.text or ''}".rstrip())
