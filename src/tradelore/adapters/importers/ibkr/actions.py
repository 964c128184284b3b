"""Corporate actions and transfers, which change a holding without a trade.

A share split becomes a fill at no price, which leaves the holding's cost as it was. The rest are named.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from tradelore.adapters.importers.ibkr import names
from tradelore.adapters.importers.ibkr.cells import Cells
from tradelore.adapters.importers.ibkr.executions import Execution, currency_of
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.record import Record
from tradelore.adapters.importers.reading.source import Source
from tradelore.core.domain.values import parse_label

SUBJECT = re.compile(r"\(([^,()]{1,60}), .{1,200}, [A-Z0-9]{0,20}\)$")
"""Ends an action's description in every language: the symbol, its name and its ISIN."""

_SPLIT = re.compile(r"([^()]{1,60}?)(?:\.OLD)? ?\(\w+\) split (\d{1,12}) for (\d{1,12}) ", re.IGNORECASE)
_MOST_NAMED = 12


class Actions:
    def __init__(self, source: Source, cells: Cells, options: Options) -> None:
        self._source = source
        self._cells = cells
        self._options = options
        self._splits: dict[tuple[object, ...], Execution] = {}
        self._changed: set[str] = set()

    def take_action(self, record: Record) -> None:
        said = record.values
        if said.get("LevelOfDetail", "").upper() == "SUMMARY":
            return
        description = said.get("Description", "")
        split = _SPLIT.match(description)
        if split and said.get("AssetClass", "") in ("STK", "") and said.get("DateTime"):
            self._take_split(record, split[1], is_reverse=int(split[2]) < int(split[3]))
        else:
            subject = SUBJECT.search(description[-300:])
            self._note("corporate actions", said.get("Symbol") or (subject[1] if subject else "?"))

    def take_transfer(self, record: Record) -> None:
        symbol = record.values.get("Symbol", "").strip("-")
        self._note("transfers", "" if record.values.get("AssetClass") == "CASH" else symbol)

    def splits(self) -> Iterator[Execution]:
        """One fill for the rows that take the old shares away and give the new."""
        for split in self._splits.values():
            if split.quantity:
                yield replace(split, closes=abs(split.quantity) if split.closes else split.closes)

    def warn(self) -> None:
        if split := {each.symbol for each in self.splits()}:
            self._source.warn(f"Splits of {_listed(split)} were entered as fills at a price of zero.")
        if self._changed:
            self._source.warn(
                f"Corporate actions or transfers changed the holdings of {_listed(self._changed)}. They "
                "are no trades, so their results are left out, and a position that one ended stays open."
            )

    def _note(self, kind: str, symbol: str) -> None:
        self._source.skip(kind)
        if symbol:
            self._changed.add(symbol.removesuffix(".OLD")[:40])

    def _take_split(self, record: Record, written: str, *, is_reverse: bool) -> None:
        cells, currency = self._cells, currency_of(record, self._options)
        split = Execution(
            place=record.place,
            account=record.optional(parse_label, "ClientAccountID"),
            symbol=record.required(lambda _: names.symbol_name(written, "STK", currency), "Description"),
            category="STK",
            currency=currency,
            at=record.required(cells.time, "DateTime"),
            written_at=record.required(cells.written_time, "DateTime"),
            quantity=record.required(cells.number, "Quantity") or Decimal(0),
            price=Decimal(0),
            closes=Decimal(is_reverse),
            # Where the broker states results, the later sales bear the whole cost.
            net_pnl=Decimal(0) if is_reverse and "FifoPnlRealized" in record.values else None,
            is_booked=True,
        )
        key = split.account, split.symbol, currency, split.at
        earlier = self._splits.get(key)
        self._splits[key] = replace(earlier, quantity=earlier.quantity + split.quantity) if earlier else split


def _listed(symbols: set[str]) -> str:
    more = len(symbols) - _MOST_NAMED
    return ", ".join(sorted(symbols)[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
