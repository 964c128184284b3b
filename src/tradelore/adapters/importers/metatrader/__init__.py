"""What MetaTrader 4 and 5 and the MQL5 signals service export, in any container and language."""
