"""The formats that this package reads."""

from tradelore.adapters.importers.family import Family
from tradelore.adapters.importers.metatrader.report import read_mt5_report

FAMILY = Family(tables=(read_mt5_report,))
