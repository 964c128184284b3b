"""Has no signals of its own: `tradelore run` opens and closes every trade through the bot's API."""

from freqtrade.strategy import IStrategy


class Passive(IStrategy):
    timeframe = "1h"
    # A backstop for when the loop is down. Keep it wider than any stop that the loop sets.
    stoploss = -0.15
    minimal_roi = {}  # noqa: RUF012 - freqtrade's own form.

    def populate_indicators(self, dataframe, metadata):
        return dataframe

    def populate_entry_trend(self, dataframe, metadata):
        return dataframe

    def populate_exit_trend(self, dataframe, metadata):
        return dataframe

    def custom_stake_amount(self, proposed_stake, min_stake, **others):
        # freqtrade would raise a small stake to the venue's minimum, above what was approved.
        return proposed_stake if proposed_stake >= (min_stake or 0) else 0
