"""The mixin, alone in its module: hyperopt pickles by value every module that holds a strategy's base."""

from typing import Any, Self

from tradelore.integrations.freqtrade.hooks import attach


class IStrategy:
    """Hyperopt's walk up the bases stops at this name. If it reached `object`, it would pickle `builtins`."""


class TradeloreGate(IStrategy):
    """Add it to a strategy's bases, and every entry and position add needs the gate's leave.

        class Breakout(TradeloreGate, IStrategy): ...

    The order of the bases does not matter, and the strategy's own callbacks need not call `super()`.
    It is configured by the `tradelore` block of freqtrade's config, else by Tradelore's settings.
    """

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        strategy = super().__new__(cls)
        attach(strategy)
        return strategy
