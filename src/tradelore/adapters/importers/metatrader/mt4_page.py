"""What a MetaTrader 4 page says outside its cells: comments in tooltips, and the expert in the title."""

import re
from html import unescape

from tradelore.adapters.importers.metatrader.mt4_statement import read_mt4_statement
from tradelore.adapters.importers.metatrader.mt4_tester import read_mt4_tester
from tradelore.adapters.importers.options import Options
from tradelore.adapters.importers.reading.markup import html_table
from tradelore.adapters.importers.reading.text import Text
from tradelore.core.domain.history import History

_TITLE = re.compile(r"<title>([^<:]{1,80}):([^<]{0,300})</title>", re.IGNORECASE)
_TOOLTIP = re.compile(r'<td title="([^"]{1,300})"[^<>]{0,100}>(\d{1,20})</td>', re.IGNORECASE)


def read_mt4_page(text: Text, options: Options) -> History | None:
    start = text.start()
    title = _TITLE.search(start)
    if title and title[1] == "Strategy Tester":
        if history := read_mt4_tester(html_table(text), options, unescape(title[2])):
            return history
        raise text.source.error(
            "is a MetaTrader 4 tester report that lists no trades, such as an optimisation's; run a single "
            "test and save the report from its Results tab"
        )
    if "msdate" not in start or not (tooltips := _TOOLTIP.findall(text.whole())):
        return None
    return read_mt4_statement(html_table(text), options, {ticket: unescape(tip) for tip, ticket in tooltips})
