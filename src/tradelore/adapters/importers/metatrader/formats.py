"""The formats that this package reads."""

from tradelore.adapters.importers.family import Family
from tradelore.adapters.importers.metatrader.dump import read_deal_document, read_deal_table
from tradelore.adapters.importers.metatrader.mt4_page import read_mt4_page
from tradelore.adapters.importers.metatrader.mt4_statement import read_mt4_statement
from tradelore.adapters.importers.metatrader.mt4_tester import read_mt4_tester
from tradelore.adapters.importers.metatrader.report import read_mt5_report
from tradelore.adapters.importers.metatrader.signals import read_signal_history
from tradelore.adapters.importers.metatrader.tester import read_mt5_tester

FAMILY = Family(
    tables=(
        read_mt4_tester,
        read_mt5_tester,
        read_mt4_statement,
        read_mt5_report,
        read_deal_table,
        read_signal_history,
    ),
    documents=(read_deal_document,),
    markup=(read_mt4_page,),
)
