"""The formats that this package reads."""

from tradelore.adapters.importers.family import Family
from tradelore.adapters.importers.ibkr.activity import read_activity
from tradelore.adapters.importers.ibkr.flex import read_flex_table, read_flex_xml

FAMILY = Family(tables=(read_activity, read_flex_table), markup=(read_flex_xml,))
