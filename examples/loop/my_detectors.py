"""A detector of one's own. Name it in the run's settings:

[[detectors]]
kind = "own"
name = "failed_breakout"
function = "my_detectors.py:detect"
bars = 21
"""


def detect(candles):
    """Fade a bar that pierces the range of those before it, but closes back inside.

    The strength is the share of the bar that lies outside the range.
    """
    *before, last = candles
    low, high = min(bar.low for bar in before), max(bar.high for bar in before)
    above, below = last.high - high, low - last.low
    if not low <= last.close <= high or (above > 0) == (below > 0):
        return None
    return "short" if above > 0 else "long", max(above, below) / (last.high - last.low)
