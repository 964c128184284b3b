"""One trade from its rows. The program stores whatever it is given, so a bad value is named and left out."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from typing import Any, TypeVar

from tradelore.adapters.importers.labels import signal_from
from tradelore.adapters.importers.reading.record import source_trade
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.tradememory.words import context_of, notes_of, regime_of
from tradelore.core.domain import values
from tradelore.core.domain.errors import InputError
from tradelore.core.domain.history import SourceTrade
from tradelore.core.domain.symbols import parse_symbol

T = TypeVar("T")

_SHARED = ("id", "timestamp", "direction", "strategy", "lot_size", "confidence", "exit_price", "pnl", "pnl_r")
RECORD = (
    *(*_SHARED, "symbol", "reasoning", "market_context"),
    *("exit_timestamp", "hold_duration", "exit_reasoning", "lessons"),
)
EPISODE = (
    *(*_SHARED, "context_json", "context_regime", "context_volatility_regime", "context_atr_d1"),
    *("entry_price", "hold_duration_seconds", "max_adverse_excursion", "reflection", "created_at"),
)

_VOLATILITIES = {"low": "low", "normal": "mid", "high": "high", "extreme": "high"}
_MAX_HOLD_SECONDS = 10**9


class Reader:
    def __init__(
        self,
        source: Source,
        id: object,
        record: Mapping[str, Any],
        episode: Mapping[str, Any],
        zone: tzinfo | None,
    ) -> None:
        self.findings: list[str] = []
        self._source = source
        self._id = id
        self._zone = zone or UTC
        contexts = (_object(episode.get("context_json")), _object(record.get("market_context")))
        self._values = {
            name: value
            for row in (*contexts, episode, record)
            for name, value in row.items()
            if value not in (None, "") and not (value == 0 and name in ("lot_size", "entry_price", "price"))
        }

    def trade(self, account: str) -> SourceTrade | None:
        fields = {
            "id": self._get(lambda _: values.parse_label(self._id), "id"),
            "symbol": self._get(parse_symbol, "symbol"),
            "side": self._get(values.parse_side, "direction"),
        }
        outcome = self._outcome()
        if outcome is None or None in fields.values():
            self.findings = ["Trades left out for want of a readable id, symbol, direction, time or result"]
            return None
        pnl_r = outcome.pop("pnl_r", None)
        fields = fields | outcome | self._entry() | {"account": account}
        read = source_trade(self._source, f"trade {fields['id']}", fields)
        try:
            return read._replace(trade=replace(read.trade, pnl_r=pnl_r))
        except InputError:
            self.findings.append("Trades whose pnl_r has the other sign than their pnl, and was left out")
            return read

    def _entry(self) -> dict[str, Any]:
        word = self._get(values.parse_label, "context_regime", "regime")
        regime = regime_of(word)
        bucket = _VOLATILITIES.get(str(self._values.get("context_volatility_regime")))
        rationale, described = (self._get(_text, name) for name in ("reasoning", "description"))
        context = context_of(described if described != rationale else None, word)
        return {
            "signal": self._get(signal_from, "strategy") or values.UNLABELLED,
            "entry_price": self._get(values.parse_decimal, "entry_price", "price"),
            "quantity": self._get(values.parse_positive, "lot_size"),
            "confidence": self._get(values.parse_confidence, "confidence"),
            "atr": self._get(lambda value: float(values.parse_positive(value)), "context_atr_d1", "atr_d1"),
            **({"volatility": bucket} if bucket else {}),
            **regime,
            "rationale": rationale,
            "context": context and _text(context),
        }

    def _outcome(self) -> dict[str, Any] | None:
        """A remembered trade is stamped when it had closed. One with an exit time, when it was opened."""
        time = partial(values.parse_time, zone=self._zone)
        stamped: datetime | None = self._get(time, "timestamp") or self._get(time, "created_at")
        if "pnl" not in self._values:
            return {"status": "open", "opened_at": stamped} if stamped else None
        pnl, exited = self._get(values.parse_decimal, "pnl"), self._get(time, "exit_timestamp")
        closed_at = exited or stamped
        if pnl is None or closed_at is None:
            return None
        held = self._get(_span, "hold_duration_seconds") or self._get(
            partial(_span, unit=60), "hold_duration"
        )
        opened_at = stamped if exited and stamped and stamped < exited else held and closed_at - held
        return {
            "opened_at": opened_at if opened_at and opened_at > values.EPOCH else None,
            "closed_at": closed_at,
            "exit_price": self._get(values.parse_decimal, "exit_price"),
            "pnl": pnl,
            "pnl_r": self._get(values.parse_float, "pnl_r"),
            "notes": self._notes(),
        }

    def _notes(self) -> str | None:
        said = [self._get(_text, name) for name in ("lessons", "reflection", "exit_reasoning")]
        notes = notes_of(said, self._get(values.parse_decimal, "max_adverse_excursion"))
        return notes and _text(notes)

    def _get(self, parse: Callable[[Any], T], *names: str) -> T | None:
        name = next((each for each in names if each in self._values), None)
        try:
            return parse(self._values[name]) if name else None
        except ValueError:
            self.findings.append(f"Trades whose {name} makes no sense, and was left out")
            return None


def _object(text: object) -> dict[str, Any]:
    try:
        value = json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return {"description": text}
    wanted = ("symbol", "price", "entry_price", "regime", "atr_d1", "description")
    return {name: value.get(name) for name in wanted} if isinstance(value, dict) else {"description": value}


def _text(value: object) -> str:
    return values.parse_text(value[: values.MAX_TEXT_CHARACTERS] if isinstance(value, str) else value)


def _span(value: object, unit: int = 1) -> timedelta:
    seconds = values.parse_float(value) * unit
    if not 0 <= seconds <= _MAX_HOLD_SECONDS:
        raise ValueError(seconds)
    return timedelta(seconds=seconds)
