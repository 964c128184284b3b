"""A strategy for dry runs, which wants what `script.json` says. It never calls `super()`."""

import json
import logging
from pathlib import Path

from freqtrade.persistence import Trade
from freqtrade.strategy import IStrategy

from tradelore.integrations.freqtrade import TradeloreGate

logger = logging.getLogger(__name__)


class Puppet(IStrategy):
    """Its daily candle outlasts a test."""

    timeframe = "1d"
    stoploss = -0.05
    process_only_new_candles = False
    position_adjustment_enable = True

    def __init__(self, config):
        super().__init__(config)
        self.can_short = config["trading_mode"] == "futures"
        self.script = {}

    def bot_loop_start(self, current_time, **others):
        self.script = json.loads(Path("script.json").read_text())
        self.unlock_reason("Auto lock")
        logger.info("Scripted loop")

    def populate_indicators(self, dataframe, metadata):
        return dataframe

    def populate_entry_trend(self, dataframe, metadata):
        """`entries` says how many trades each coin is to have had."""
        pair = metadata["pair"]
        wanted = self.script.get("entries", {}).get(pair.partition("/")[0], 0)
        dataframe[f"enter_{self.script.get('side', 'long')}"] = int(
            wanted > len(Trade.get_trades_proxy(pair=pair))
        )
        dataframe["enter_tag"] = self.script.get("tag")
        return dataframe

    def populate_exit_trend(self, dataframe, metadata):
        return dataframe

    def custom_exit(self, pair, trade, current_profit, **others):
        return current_profit < -0.01 and "lost"

    def custom_entry_price(self, proposed_rate, **others):
        return self.script.get("limit_price", proposed_rate)

    def check_entry_timeout(self, **others):
        return self.script.get("cancel", False)

    def leverage(self, **others):
        return 2

    def confirm_trade_entry(self, **others):
        return not self.script.get("veto")

    def adjust_trade_position(self, trade, **others):
        """`steps` are the stakes of the adds and partial exits, in turn."""
        steps = self.script.get("steps", [])[len(trade.select_filled_orders()) - 1 :]
        return (steps[0], "step") if steps and trade.amount else None


class Scripted(Puppet, TradeloreGate):
    pass
