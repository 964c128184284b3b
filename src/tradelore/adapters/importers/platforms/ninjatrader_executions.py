"""NinjaTrader's Executions grid. It states no result, so each contract's point value must be known."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from tradelore.adapters.importers.identity import Occurrences, fingerprint
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.platforms import ninjatrader_names as names
from tradelore.adapters.importers.platforms.grid import Grid, header_with
from tradelore.adapters.importers.platforms.ninjatrader import COSTS, NO_COSTS
from tradelore.adapters.importers.platforms.words import is_entry
from tradelore.adapters.importers.reading.currencies import codes_of
from tradelore.adapters.importers.reading.record import Record, source_fill
from tradelore.adapters.importers.reading.table import Table
from tradelore.core.domain.history import History, SourceFill
from tradelore.core.domain.values import UNLABELLED, one_of, shown

_NEEDED = ("Instrument", "Action", "Quantity", "Price", "Time", "E/X")
_COLUMNS = {
    **dict.fromkeys((*_NEEDED, "Position", "Name", *COSTS), ()),
    "Quantity": ("Qty",),
    "Account": ("Account display name",),
}
_POSITION = re.compile(r"(\d{1,9}) ?([LS])")
_parse_action = one_of(
    ("buy", "sell"), {"buytocover": "buy", "buy to cover": "buy", "sellshort": "sell", "sell short": "sell"}
)


def read_executions_grid(table: Table, options: Options) -> History | None:
    header = header_with(table, _COLUMNS, _NEEDED)
    if header is None:
        return None
    grid = Grid(header, options, ("Price", *COSTS), ("Time",))
    return History(
        grid.source.name, "NinjaTrader executions", remarks=grid.source.remarks, fills=_fills(grid)
    )


def _fills(grid: Grid) -> Iterator[SourceFill]:
    source, rows = grid.source, _oldest_first(grid)
    names.check_accounts(grid, {fields["position"] for _, fields in rows})
    if any(fields["provenance"] == "backtest" for _, fields in rows):
        raise source.error(
            "has the executions of a backtest, which cannot be told from another's; export its Trades"
        )
    if rows and not any(fields["fees"] for _, fields in rows):
        source.warn(NO_COSTS)
    source.warn(
        "Import either an account's Executions or its Trades. Both together would count each trade twice."
    )
    has_positions = any(_POSITION.fullmatch(record.values.get("Position", "")) for record, _ in rows)
    held: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
    occurrences, ranks = Occurrences(), Counter[tuple[object, ...]]()
    for record, fields in rows:
        key, stamp = (fields["position"], fields["symbol"]), record.required(grid.stamp, "Time")
        way, quantity = 1 if fields["side"] == "buy" else -1, fields["quantity"]
        if not record.required(is_entry, "E/X"):
            fields["closes"] = _closes(record, way, quantity, None if has_positions else held[key])
        if fields.get("closes") is None or held[key] * way < 0:
            held[key] += way * quantity
        # The grid's own ID does not survive a spreadsheet, which rounds long numbers.
        digest = fingerprint(stamp, *key, fields["side"], quantity, fields["price"])
        fields |= {"id": f"{stamp}-{digest}-{occurrences.next(digest)}", "rank": ranks[*key, stamp]}
        ranks[*key, stamp] += 1
        yield source_fill(source, record.place, fields)


def _oldest_first(grid: Grid) -> list[tuple[Record, dict[str, Any]]]:
    """Times are in whole seconds, so the file's order counts within one."""
    rows = [(record, _fields(grid, record)) for record in grid.records()]
    if rows and rows[0][1]["at"] > rows[-1][1]["at"]:
        rows.reverse()
    return sorted(rows, key=lambda row: row[1]["at"])


def _closes(record: Record, way: int, quantity: Decimal, held: Decimal | None) -> Decimal | None:
    """An exit may go on through zero. `held` is the file's own count, where it shows no positions."""
    if held is not None:
        return None if held * way < 0 else quantity
    after = _POSITION.fullmatch(record.values["Position"])
    is_reversed = after and (after[2] == "L") == (way > 0)
    return max(quantity - int(after[1]), Decimal(0)) if after and is_reversed else quantity


def _fields(grid: Grid, record: Record) -> dict[str, Any]:
    symbol = record.required(names.parse_instrument, "Instrument")
    account = record.optional(names.parse_account, "Account") or ""
    if (known := names.point_value(symbol)) is None:
        problem = (
            f"the point value of {shown(symbol)} is not known; export the Trades grid, which states results"
        )
        raise grid.source.error(problem, record.place, "Instrument")
    multiplier, currency = known
    costs = [cost for name in COSTS if (cost := record.optional(grid.numbers.read_money, name))]
    fees = sum(abs(amount) for amount, _ in costs) if costs else None
    unit = next((unit for amount, unit in costs if amount and unit and currency not in codes_of(unit)), None)
    return {
        "account": names.book_account(grid, account),
        "position": account,
        "provenance": names.provenance_of(account),
        "symbol": symbol,
        "side": record.required(_parse_action, "Action"),
        "signal": record.optional(names.signal_of, "Name") or UNLABELLED,
        "quantity": record.required(grid.numbers.read_positive, "Quantity"),
        "price": record.required(grid.money.price, "Price"),
        "at": record.required(grid.times.read, "Time"),
        "multiplier": multiplier,
        "currency": currency,
        "fees": None if unit else fees,
        **({"other_fees": fees, "other_currency": codes_of(unit)[0]} if unit else {}),
    }
