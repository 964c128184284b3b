"""The formats that this package reads."""

from tradelore.adapters.importers.exchanges import binance, bybit, bybit_results, hyperliquid
from tradelore.adapters.importers.exchanges.wrong_exports import refuse_wrong_export
from tradelore.adapters.importers.family import Family

FAMILY = Family(
    tables=(
        binance.read_futures,
        binance.read_spot,
        bybit_results.read_results,
        bybit.read_spot,
        bybit.read_contracts,
        hyperliquid.read_table,
        refuse_wrong_export,
    ),
    documents=(hyperliquid.read_json,),
)
