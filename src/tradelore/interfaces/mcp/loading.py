"""Importing the SDK, which builds hundreds of models."""

import gc
from importlib import import_module


def load() -> None:
    """They all live for good, so collecting garbage among them only costs time, and stops every thread."""
    gc.disable()
    try:
        import_module("tradelore.interfaces.mcp.server").listing(True)
    finally:
        gc.freeze()
        gc.enable()
