"""What NinjaTrader's names for instruments, accounts and orders stand for."""

import re
from collections.abc import Collection
from decimal import Decimal

from tradelore.adapters.importers.labels import signal_from
from tradelore.adapters.importers.platforms.grid import Grid
from tradelore.core.domain.symbols import parse_symbol
from tradelore.core.domain.values import Provenance

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_FUTURE = re.compile(rf"(\w+) (?:(0[1-9]|1[0-2])-|({'|'.join(_MONTHS)}) ?)(\d\d)")
_SIMULATED = re.compile(r"sim|playback|replay|demo", re.IGNORECASE)
_SERIAL = re.compile(r"[\s_#-]*(?:[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|(?<!\d)\d{6,40})$")
_NO_SIGNAL = ("entry", "external", "close", "close position", "buy", "sell", "sell short", "buy to cover")
_POINT_VALUES = {
    root: (Decimal(value), currency)
    for currency, contracts in {
        "USD": "ES=50 MES=5 NQ=20 MNQ=2 YM=5 MYM=0.5 RTY=50 M2K=5 EMD=100 NKD=5 CL=1000 MCL=100 QM=500 "
        "NG=10000 QG=2500 RB=42000 HO=42000 GC=100 MGC=10 SI=5000 SIL=1000 HG=25000 MHG=2500 PL=50 "
        "ZT=2000 ZF=1000 ZN=1000 TN=1000 ZB=1000 UB=1000 ZC=50 ZS=50 ZW=50 6A=100000 6B=62500 6C=100000 "
        "6E=125000 6J=12500000 6N=100000 6S=125000 M6A=10000 M6B=6250 M6E=12500 BTC=5 MBT=0.1 ETH=50 MET=0.1",
        "EUR": "FDAX=25 FDXM=5 FDXS=1 FESX=10 FGBL=1000",
    }.items()
    for root, value in (each.split("=") for each in contracts.split())
}


def parse_instrument(cell: str) -> str:
    """A setting shows one contract as `ES 03-26` or as `ES MAR26`."""
    future = _FUTURE.fullmatch(cell.upper())
    if future is None:
        return parse_symbol(cell)
    return parse_symbol(f"{future[1]} {future[3] or _MONTHS[int(future[2]) - 1]}{future[4]}")


def is_future(symbol: str) -> bool:
    return bool(_FUTURE.fullmatch(symbol))


def point_value(symbol: str) -> tuple[Decimal, str] | None:
    """What a move of 1 in a well-known future's price is worth, and in which currency."""
    return _POINT_VALUES.get(symbol.split()[0]) if is_future(symbol) else None


def parse_account(cell: str) -> str:
    """Some connections add their own name, as in `NAME!Broker!Broker`."""
    return (signal_from(cell.partition("!")[0]) or "")[:100]


def provenance_of(account: str) -> Provenance:
    if account.casefold() == "backtest":
        return "backtest"
    return "paper" if _SIMULATED.match(account) else "imported"


def book_account(grid: Grid, account: str) -> str:
    return grid.options.account or f"ninjatrader-{account}".rstrip("-")


def check_accounts(grid: Grid, accounts: Collection[str]) -> None:
    source, kinds = grid.source, set(map(provenance_of, accounts))
    if grid.options.account and len(kinds) > 1:
        raise source.error("has both real and simulated accounts, which --account would mix; leave it out")
    if grid.options.account and len(accounts) > 1:
        source.warn(f"The file's {len(accounts):,} accounts all became {grid.options.account}.")
    if "" in accounts:
        source.assume(
            "Rows that name no account were taken as real trades; show the Account column to settle it."
        )


def signal_of(name: str) -> str | None:
    """An order's name, without the serial number that makes each one unique."""
    signal = signal_from(_SERIAL.sub("", signal_from(name) or ""))
    return None if signal is None or signal.casefold() in _NO_SIGNAL else signal
