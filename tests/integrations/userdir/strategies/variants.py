"""Strategies for backtests, most of them the example with something changed."""

import random

from freqtrade.strategy import IntParameter, IStrategy
from range_edges import RangeEdges

from tradelore.integrations.freqtrade import TradeloreGate


class Plain(IStrategy):
    """The example without the mixin."""

    timeframe = RangeEdges.timeframe
    startup_candle_count = RangeEdges.startup_candle_count
    stoploss = RangeEdges.stoploss
    minimal_roi = RangeEdges.minimal_roi
    populate_indicators = RangeEdges.populate_indicators
    populate_entry_trend = RangeEdges.populate_entry_trend
    populate_exit_trend = RangeEdges.populate_exit_trend


class MixinFirst(TradeloreGate, Plain):
    def custom_stake_amount(self, **others):
        return 200

    def confirm_trade_entry(self, entry_tag, **others):
        return entry_tag == "breakout"


class MixinLast(Plain, TradeloreGate):
    custom_stake_amount = MixinFirst.custom_stake_amount
    confirm_trade_entry = MixinFirst.confirm_trade_entry


class CallsSuper(MixinFirst):
    def custom_stake_amount(self, **given):
        return super().custom_stake_amount(**given)


class StakeRaises(RangeEdges):
    def custom_stake_amount(self, **others):
        raise RuntimeError("no stake today")


class ConfirmRaises(RangeEdges):
    def confirm_trade_entry(self, **others):
        raise RuntimeError("no answer today")


class Overrides(RangeEdges):
    """Takes the sizing callback away from the gate."""

    def bot_start(self, **others):
        self.custom_stake_amount = lambda **given: 500


class Oversizes(RangeEdges):
    """Doubles what the gate granted."""

    def bot_start(self, **others):
        gated = self.custom_stake_amount
        self.custom_stake_amount = lambda **given: 2 * gated(**given)


class Tiny(RangeEdges):
    def custom_stake_amount(self, **others):
        return 8


class AddsToShorts(RangeEdges):
    """Shorts the dips at 2x, and adds its usual stake on every candle."""

    can_short = True
    position_adjustment_enable = True
    stoploss = -0.04

    def populate_entry_trend(self, dataframe, metadata):
        dataframe.loc[dataframe["close"] < dataframe["floor"], ["enter_short", "enter_tag"]] = (1, "dip")
        return dataframe

    def leverage(self, **others):
        return 2

    def custom_stake_amount(self, **others):
        return 100

    def adjust_trade_position(self, trade, **others):
        return self.custom_stake_amount()


class Tunable(RangeEdges):
    buy_unused = IntParameter(0, 1000, default=0)


class Fickle(Plain):
    def populate_entry_trend(self, dataframe, metadata):
        dataframe["enter_long"] = [int(random.random() < 0.1) for _ in dataframe.index]
        return dataframe
