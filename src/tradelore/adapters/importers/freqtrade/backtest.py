"""Backtest results: the JSON file, or the zip that holds it. Each strategy of each run is an account."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, timedelta
from decimal import Decimal
from typing import Any

from tradelore.adapters.importers.freqtrade.fields import Fill, trade_fields
from tradelore.adapters.importers.identity import Occurrences, fingerprint
from tradelore.adapters.importers.labels import signal_from
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.record import Record, source_trade
from tradelore.adapters.importers.reading.source import Source
from tradelore.adapters.importers.reading.table import reported
from tradelore.adapters.importers.reading.times import TimeReader
from tradelore.adapters.importers.reconcile import reconcile
from tradelore.adapters.importers.timeframes import parse_timeframe
from tradelore.core.domain.history import History, SourceTrade
from tradelore.core.domain.values import MONEY, parse_decimal, parse_positive, shown

_FORCED_EXITS = ("force_exit", "force_sell")
_ROUNDING_PER_TRADE = Decimal("1e-8")


def read_backtests(source: Source, documents: Sequence[object], options: Options) -> History | None:
    """None if no document is a backtest result. A zip also holds the run's configuration, as JSON."""
    runs = [run for document in documents for run in _runs(source, document)]
    if not runs:
        return None
    if len(runs) > 1:
        source.warn(f"The file holds {len(runs)} strategies; the trades of all of them were read.")
    trades = (trade for run in runs for trade in _trades(run, options))
    return History(source.name, "freqtrade backtest", trades, source.remarks)


def _runs(source: Source, document: object) -> list[Record]:
    strategies = document.get("strategy") if isinstance(document, dict) else None
    if not isinstance(strategies, dict):
        return []
    if not any(isinstance(result, dict) and "trades" in result for result in strategies.values()):
        return []
    runs = []
    for name, result in strategies.items():
        strategy = (signal_from(name) or "unnamed")[:100]
        runs.append(_record(source, f"strategy {strategy}", result, {"strategy": strategy}))
    return runs


def _trades(run: Record, options: Options) -> Iterator[SourceTrade]:
    source, rows = run.source, run.required(_parse_list, "trades")
    name, candle = _run_name(run, rows), _exit_candle(run)
    inherited = {"strategy": run.values["strategy"], "stake_currency": run.values.get("stake_currency")}
    occurrences, total, forced = Occurrences(), Decimal(0), 0
    for number, row in enumerate(reported(rows, options.progress), 1):
        record = _record(source, f"{run.place}, trade {number}", row, inherited)
        # What is open when the data ends is closed by force, though old versions still flag it as open.
        fields = trade_fields(record, list(_fills(record)), is_open=False)
        opened_at = fields["opened_at"]
        digest = fingerprint(name, fields["symbol"], fields["side"], opened_at.isoformat())
        fields["id"] = f"{opened_at:%Y%m%dT%H%M%S}-{digest}-{occurrences.next(digest)}"
        fields["account"] = options.account or name
        fields["provenance"] = "backtest"
        fields["known_at"] = fields["closed_at"] + candle if candle else None
        total = MONEY.add(total, fields["pnl"])
        forced += record.optional(str, "exit_reason", "sell_reason") in _FORCED_EXITS
        yield source_trade(source, record.place, fields)
    strategy = run.values["strategy"]
    if forced:
        source.warn(
            f"Trades of {strategy} that were closed by force when the data ended count too: {forced:,}."
        )
    if (printed := run.optional(parse_decimal, "profit_total_abs")) is not None:
        reconcile(source, f"The trades of {strategy}", total, printed, _ROUNDING_PER_TRADE * len(rows))


def _run_name(run: Record, rows: Sequence[object]) -> str:
    """The strategy and when it was run; for a result that does not say when, a hash of its trades."""
    times = TimeReader(run.source, Options(timezone=UTC), tuple)
    started_at = run.optional(lambda value: times.read(str(value)), "backtest_run_start_ts")
    if started_at:
        return f"backtest-{run.values['strategy']}-{started_at:%Y%m%dT%H%M%S}"
    trades = (row for row in rows if isinstance(row, dict))
    digest = fingerprint(*(ascii(row.get(name)) for row in trades for name in ("open_date", "profit_abs")))
    return f"backtest-{run.values['strategy']}-{digest}"


def _exit_candle(run: Record) -> timedelta | None:
    """A backtest dates an exit at the start of its candle, but decides it on the whole candle."""
    candle = run.optional(parse_timeframe, "timeframe_detail", "timeframe", "ticker_interval")
    if candle is None:
        run.source.warn("The result names no timeframe, so a replay may see an exit up to one candle early.")
    return candle


def _fills(trade: Record) -> Iterator[Fill]:
    for number, row in enumerate(trade.optional(_parse_list, "orders") or (), 1):
        order = _record(trade.source, f"{trade.place}, order {number}", row, {})
        # An order that timed out has no time of filling.
        if order.values.get("order_filled_timestamp", True) and order.optional(parse_decimal, "amount"):
            amount, price = (order.required(parse_positive, name) for name in ("amount", "safe_price"))
            yield Fill(order.required(str, "ft_order_side") == "buy", amount, price)


def _record(source: Source, place: str, value: object, inherited: Mapping[str, Any]) -> Record:
    if not isinstance(value, dict):
        raise source.error(f"{shown(value)} is not a JSON object; export the file again", place)
    return Record(source, place, {**value, **inherited})


def _parse_list(value: object) -> list[object]:
    if not isinstance(value, list):
        raise ValueError(f"{shown(value)} is not a list; export the file again")
    return value
