"""The formats that this package reads, and the platforms' other exports, which it names."""

from tradelore.adapters.importers.family import Family
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.platforms.ninjatrader import read_trades_grid
from tradelore.adapters.importers.platforms.ninjatrader_executions import read_executions_grid
from tradelore.adapters.importers.platforms.quantconnect import read_result, read_trade_list
from tradelore.adapters.importers.platforms.tradingview import read_tradingview
from tradelore.adapters.importers.reading.table import Table, column_key

_TRADE_HISTORY = "export its Trade history"
_TRADES_GRID = "export Trade Performance with Display set to Trades ($)"
_WRONG_EXPORTS = {
    "All %|Long %|Short %": "TradingView's performance summary; export the List of trades",
    "Symbol|Side|Fill Price|Status|Placing Time": f"TradingView's order history; {_TRADE_HISTORY}",
    "Time|Balance Before|Balance After|Action": f"TradingView's balance history; {_TRADE_HISTORY}",
    "Performance|All trades|Long trades|Short trades": f"NinjaTrader's summary; {_TRADES_GRID}",
    "Period|Cum. net profit|Net profit": f"NinjaTrader's analysis by period; {_TRADES_GRID}",
    "Instrument|Action|Limit|Stop|State": f"NinjaTrader's list of orders; {_TRADES_GRID}",
    "Market pos.|Entry name|Exit name": "NinjaTrader's Trades grid with columns hidden; show them all",
    "Time|Symbol|Price|Quantity|Type|Status|Value|Tag": "QuantConnect's list of orders; download its Trades",
}


def _refuse_wrong_export(table: Table, options: Options) -> None:
    """A sheet among others may stand beside a journal."""
    if options.columns or len(table.sheets) > 1:
        return
    rows = [set(map(column_key, cells)) for _, cells in table.head]
    for names, kind in _WRONG_EXPORTS.items():
        if any(row.issuperset(map(column_key, names.split("|"))) for row in rows):
            raise table.source.error(f"is {kind}")


FAMILY = Family(
    tables=(read_tradingview, read_trades_grid, read_executions_grid, read_trade_list, _refuse_wrong_export),
    documents=(read_result,),
)
