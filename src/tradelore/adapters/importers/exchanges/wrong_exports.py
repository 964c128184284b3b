"""The exchanges' exports that hold no trades, and the one to give instead."""

from tradelore.adapters.importers.exchanges.sheet import heading_key
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.table import Table, column_key

_BINANCE = "the Trade History, under Orders, then Spot Order or Futures Order"
_BYBIT = "Closed P&L for derivatives, or the Trade History for spot"
_HYPERLIQUID = "the Trade History"
# Each signature is columns that the export has, parted by commas.
_EXPORTS = (
    ("Binance's Transaction History, a ledger with no pairs or prices", _BINANCE, "Operation,Coin,Change"),
    (
        "Binance's futures Transaction History, a ledger with no prices",
        _BINANCE,
        "Date,Type,Amount,Asset,Symbol",
    ),
    ("Binance's Order History, which has no fees", _BINANCE, "Pair,Order Price,Order Amount,Status"),
    ("Binance's futures Order History, which has no fees", _BINANCE, "Symbol,Executed Amount,Status"),
    ("Binance's Position History, which has no fees", _BINANCE, "Max Open Interest,Closing PNL"),
    ("Binance's Convert History, and conversions are not trades", _BINANCE, "Pair,Sell,Buy,Inverse Price"),
    ("a list of deposits or withdrawals", "the exchange's Trade History", "Coin,Amount,Address,TXID"),
    ("Bybit's Transaction Log, a ledger of cash", _BYBIT, "Cash Flow,Change,Wallet Balance"),
    ("Bybit's funding account history", _BYBIT, "Coin,QTY,Account Balance,Description"),
    ("Bybit's Order History", _BYBIT, "Spot Pairs,Order Status"),
    ("Bybit's Order History", _BYBIT, "Contracts,Order Price,Order Status"),
    ("Bybit's Order History", _BYBIT, "Market,Order No.,Order Price,Order Status"),
    ("Hyperliquid's Funding History", _HYPERLIQUID, "time,coin,sz,payment,rate"),
    ("Hyperliquid's list of deposits and withdrawals", _HYPERLIQUID, "time,action,accountValueChange"),
)
_SIGNATURES = [(what, right, set(map(column_key, columns.split(",")))) for what, right, columns in _EXPORTS]


def refuse_wrong_export(table: Table, options: Options) -> None:
    """Leaves alone a file that the user maps, and a workbook whose other sheet may be a journal."""
    if options.columns or len(table.sheets) > 1:
        return
    for _, cells in table.head:
        keys = set(map(heading_key, cells))
        for what, right, signature in _SIGNATURES:
            if signature <= keys:
                raise table.source.error(f"is {what}; export {right}")
