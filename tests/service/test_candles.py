from datetime import timedelta

import pytest

from tests.core.market.test_regimes import walk
from tests.support import call, hours
from tradelore import InputError
from tradelore.core.market.gaps import Gap
from tradelore.core.market.regimes import regimes
from tradelore.core.operations.configuration import SET_ALIAS
from tradelore.core.operations.market import QUERY_CANDLES, QUERY_SERIES, CandlePage

CANDLES = list(walk(200))


@pytest.fixture(autouse=True)
def _stored(book, clock):
    clock.time = hours(200)
    book.record_candles(symbol="BTC/USDT", seconds=3600, candles=CANDLES)
    book.record_candles(symbol="BTC/USDT", seconds=14_400, candles=CANDLES[::4])


def bars(service, symbol="BTCUSDT", **fields):
    return call(service, QUERY_CANDLES, symbol=symbol, **fields)


def times(page):
    return [candle.time for candle in page.candles]


def test_pages_give_each_bar_once_with_its_regime(service):
    pages = [bars(service, limit=50)]
    while pages[0].earlier:
        pages.insert(0, bars(service, limit=50, until=pages[0].earlier))
    found = [(bar.time, bar.close, bar.volatility, bar.trend) for page in pages for bar in page.candles]
    expected = [(bar.time, bar.close, *regime) for bar, regime in zip(CANDLES, regimes(CANDLES), strict=True)]
    assert (len(pages), found) == (4, expected)
    span = bars(service, since=hours(5), until=hours(7), limit=2)
    assert (times(span), span.earlier) == ([hours(5), hours(6)], None)
    with pytest.raises(InputError, match="swap them"):
        bars(service, since=hours(7), until=hours(5))


def test_no_bar_is_given_before_it_has_closed(service, clock):
    assert times(bars(service, seconds=14_400, as_of=hours(8))) == [hours(0), hours(4)]
    just_before = hours(8) - timedelta(microseconds=1)
    assert times(bars(service, seconds=14_400, as_of=just_before, until=hours(99))) == [hours(0)]
    assert bars(service, as_of=hours(0)) == CandlePage(symbol="BTCUSDT", seconds=None)
    clock.time = hours(2)
    assert times(bars(service, as_of=hours(99))) == [hours(0), hours(1)]


def test_an_alias_is_read_only_where_the_symbol_has_no_bars(service, book):
    call(service, SET_ALIAS, symbol="BTCUSD", target="BTCUSDT")
    assert bars(service, "btc/usd") == bars(service)
    book.record_candles(symbol="BTCUSD", seconds=3600, candles=CANDLES[:2])
    book.record_candles(symbol="ETHUSD", seconds=3600, candles=CANDLES[:2])
    assert times(bars(service, "BTCUSD")) == [hours(0), hours(1)]
    assert bars(service, "BTCUSD", seconds=14_400).symbol == "BTCUSDT"
    listed = call(service, QUERY_SERIES, symbol="BTCUSD", limit=2, offset=1)
    assert (listed.total, [each.seconds for each in listed.series]) == (3, [3600, 14_400])


def test_a_series_tells_its_extent_staleness_and_latest_gaps(service, book):
    lost = (3, 6, 9, 12, 15, 18, 19)
    book.record_candles(symbol="X", seconds=3600, candles=[CANDLES[n] for n in range(22) if n not in lost])
    hourly, longer, holed = call(service, QUERY_SERIES).series
    assert (hourly.first, hourly.last, hourly.bars, hourly.is_stale) == (hours(0), hours(199), 200, False)
    assert (hourly.gaps, longer.gaps, holed.gaps, holed.is_stale) == (0, 0, 6, True)
    assert (len(holed.latest_gaps), holed.latest_gaps[0]) == (5, Gap(hours(18), hours(20), 2))
    cheap = call(service, QUERY_SERIES, gaps=False).series[-1]
    assert (cheap.bars, cheap.gaps, cheap.latest_gaps) == (15, None, ())
