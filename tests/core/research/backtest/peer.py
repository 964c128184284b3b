"""Our strategies in backtesting.py, which is given the signals and the ATR and does the rest itself."""

import backtesting
import numpy as np
import pandas as pd

from tradelore.core.domain.trade import direction
from tradelore.core.research.backtest.engine import entries

backtesting.backtesting._tqdm = lambda bars, **_: bars  # Its progress bar would only slow it.


def in_backtesting_py(strategy, market, fee_rate):
    """Ready to `run()`."""
    way, wanted, atrs = direction(strategy.side), entries(strategy, market).tolist(), market.atr.tolist()
    closes, bests = market.close.tolist(), (market.high if way > 0 else market.low).tolist()
    nearest = min(filter(None, (strategy.stop_atrs, strategy.trail_atrs)), default=None)

    def level(bar, distance):
        return float(f"{closes[bar] + way * distance * atrs[bar]:.8g}")

    class Rules(backtesting.Strategy):
        def init(self):
            pass

        def next(self):
            bar, held = len(self.data) - 1, next(iter(self.trades), None)
            if held and bar - held.entry_bar + 1 >= strategy.hold_bars:
                held.close()
            elif held:
                if strategy.trail_atrs:
                    trailed = bests[bar] - way * strategy.trail_atrs * atrs[held.entry_bar - 1]
                    if way * trailed > way * held.sl:
                        held.sl = trailed
                return
            if wanted[bar]:
                stop = nearest and level(bar, -nearest)
                target = strategy.target_atrs and level(bar, strategy.target_atrs)
                # It refuses a level below zero. We leave out such a target, and skip such a stop's signal.
                if target and target < 0:
                    target = None
                if stop and stop < 0:
                    return
                (self.buy if way > 0 else self.sell)(size=1, sl=stop, tp=target, tag=(stop, target))

    columns = {name.title(): getattr(market, name) for name in ("open", "high", "low", "close")}
    frame = pd.DataFrame(columns, index=pd.DatetimeIndex(market.times))
    return backtesting.Backtest(frame, Rules, cash=1e9, commission=fee_rate)


def aligned(strategy, market, statistics):
    """Its trades as entry bar, exit bar, entry price, exit price and net return, by our three other rules.

    The net return is NaN where a rule moved the exit's price.
    """
    way, rows = direction(strategy.side), []
    for trade in statistics["_trades"].itertuples():
        (stop, target), last, price = trade.Tag, trade.ExitBar, trade.ExitPrice
        if (stop and way * trade.EntryPrice <= way * stop) or (
            target and way * trade.EntryPrice >= way * target
        ):
            continue  # It enters past a level and leaves at once. We cancel the order.
        if last - trade.EntryBar == strategy.hold_bars:
            last, price = (
                last - 1,
                market.close[last - 1],
            )  # Its time exit is the next open. Ours is the close.
        elif target and way * market.open[last] >= way * target:
            price = (
                target  # On a gap past the target it takes the open, or that bar's stop. We take the target.
            )
        net_return = trade.PnL / trade.EntryPrice if price == trade.ExitPrice else np.nan
        rows.append((trade.EntryBar, last, trade.EntryPrice, price, net_return))
    return np.array(rows).reshape(-1, 5)


def assert_same_trades(ours, statistics):
    """Up to the last bar, at which it has no next open to leave at."""
    theirs, last = aligned(ours.strategy, ours.market, statistics), len(ours.market) - 1
    columns = (ours.entry_bar, ours.exit_bar, ours.entry_price, ours.exit_price, ours.net_return)
    mine, theirs = np.column_stack(columns)[ours.exit_bar < last], theirs[theirs[:, 1] < last]
    theirs_or_mine = np.where(np.isnan(theirs), mine, theirs)
    np.testing.assert_allclose(mine, theirs_or_mine, rtol=0, atol=1e-10)
    return len(mine)
