"""One leg of `tradelore ab`, inside freqtrade: the user's own strategy with the gate put on or taken off."""

import atexit
import json
from collections import Counter
from pathlib import Path
from typing import Any

from freqtrade.resolvers import StrategyResolver

from tradelore.adapters.importers.timeframes import parse_timeframe
from tradelore.integrations.freqtrade.hooks import attach, detach
from tradelore.integrations.freqtrade.options import BLOCK


def load(
    config: dict[str, Any], *, gated: bool, policy: str | None, strategy_path: str | None, notes: str
) -> Any:
    """When freqtrade ends, the file `notes` has the signals that it was offered and what the gate said."""
    del config["strategy_path"]
    if folder := strategy_path or config["original_config"].get("strategy_path"):
        config["strategy_path"] = folder
    if policy:
        config[BLOCK] = {**config.get(BLOCK, {}), "backtest_policy": policy}
    strategy = StrategyResolver.load_strategy(config)
    detach(strategy)
    verdicts: Counter[str] = attach(strategy).log.counts if gated else Counter()
    signals: list[tuple[str, str, int]] = []
    advise = strategy.ft_advise_signals

    def advise_and_note(frame: Any, metadata: dict[str, Any]) -> Any:
        frame = advise(frame, metadata)
        for side in ("long", "short"):
            if (column := f"enter_{side}") in frame:
                times = frame.loc[frame[column] == 1, "date"]
                signals.extend((metadata["pair"], side, int(time.timestamp())) for time in times)
        return frame

    def write_notes() -> None:
        seconds = int(parse_timeframe(strategy.timeframe).total_seconds())
        Path(notes).write_text(
            json.dumps({"candle_seconds": seconds, "signals": signals, "verdicts": verdicts})
        )

    strategy.ft_advise_signals = advise_and_note
    atexit.register(write_notes)
    return strategy
