"""freqtrade's trade databases and backtest results. All their times are UTC."""
