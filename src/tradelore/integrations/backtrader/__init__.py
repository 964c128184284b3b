"""The gate in a backtrader strategy's entry path. `TradeloreGate` is the whole API; the modules are private.

backtrader is never imported here: everything is done through the objects that the strategy hands over.
"""

from tradelore.integrations.backtrader.mixin import TradeloreGate

__all__ = ["TradeloreGate"]
