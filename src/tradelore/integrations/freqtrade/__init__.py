"""The gate in a freqtrade bot's entry path. `TradeloreGate` is the whole API; the modules are private."""

from tradelore.integrations.freqtrade.mixin import TradeloreGate

__all__ = ["TradeloreGate"]
