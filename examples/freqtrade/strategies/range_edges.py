"""Buys at both edges of the recent range, so that the gate has two signals to tell apart.

It shows the wiring. Do not expect it to make money.
"""

from freqtrade.strategy import IStrategy

from tradelore.integrations.freqtrade import TradeloreGate

RANGE_CANDLES = 20


class RangeEdges(TradeloreGate, IStrategy):
    timeframe = "1h"
    startup_candle_count = 100
    stoploss = -0.02
    minimal_roi = {"0": 0.025, "1440": -1}  # noqa: RUF012 - freqtrade's own form.

    def populate_indicators(self, dataframe, metadata):
        dataframe["ceiling"] = dataframe["high"].rolling(RANGE_CANDLES).max().shift()
        dataframe["floor"] = dataframe["low"].rolling(RANGE_CANDLES).min().shift()
        return dataframe

    def populate_entry_trend(self, dataframe, metadata):
        # Memory is kept by tag, so give each reason to enter its own.
        entry = ["enter_long", "enter_tag"]
        dataframe.loc[dataframe["close"] > dataframe["ceiling"], entry] = (1, "breakout")
        dataframe.loc[dataframe["close"] < dataframe["floor"], entry] = (1, "dip")
        return dataframe

    def populate_exit_trend(self, dataframe, metadata):
        return dataframe
