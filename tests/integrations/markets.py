"""Closing prices on which the example's signals have known results."""

WARM_UP = [100.0] * 120
FAILED_BREAKOUT = [103.0] * 3 + [100.0] * 69
RECOVERED_DIP = [97.0] * 3 + [100.0] * 69


def ranging(rounds):
    """Every breakout loses and every dip wins, always in high volatility."""
    return WARM_UP + (FAILED_BREAKOUT + RECOVERED_DIP) * rounds
