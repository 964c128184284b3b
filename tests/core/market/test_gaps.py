from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from tradelore.adapters.importers.candles import read_candles
from tradelore.core.market.candles import Candle
from tradelore.core.market.gaps import Gap, GapWatch, gaps_in

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
MONDAY = datetime(2025, 2, 3, tzinfo=UTC)
NEW_YORK = ZoneInfo("America/New_York")


def opens(timeframe, days, is_open=lambda local: True, start=MONDAY):
    times = (start + number * timeframe for number in range(days * DAY // timeframe))
    return [time for time in times if is_open(time.astimezone(NEW_YORK))]


def watched(times, timeframe):
    watch = GapWatch(timeframe)
    return [gap for time in times if (gap := watch.see(Candle(time, 1, 1, 1, 1, None)))]


def stocks(local):
    return local.weekday() < 5 and (9, 30) <= (local.hour, local.minute) < (16, 0)


def test_missing_bars_are_a_gap_from_close_to_open():
    times = opens(HOUR, 2)
    del times[5:8]
    expected = [Gap(MONDAY + 5 * HOUR, MONDAY + 8 * HOUR, 3)]
    assert watched(times, HOUR) == gaps_in(pairwise(times), HOUR) == expected


@pytest.mark.parametrize("start", [MONDAY, datetime(2025, 10, 6, tzinfo=UTC)], ids=["spring", "autumn"])
def test_nights_and_weekends_are_learnt_and_survive_a_clock_change(start):
    times = opens(30 * MINUTE, 70, stocks, start)
    assert [f"{gap.start:%a}" for gap in watched(times, 30 * MINUTE)] == ["Mon", "Fri"]
    assert gaps_in(pairwise(times), 30 * MINUTE) == []


@pytest.mark.parametrize("lost", [0, 6, 12], ids=["open", "midday", "close"])
def test_one_bar_lost_from_a_session_is_a_gap(lost):
    times = opens(30 * MINUTE, 28, stocks)
    time = times.pop(13 * 12 + lost)
    (gap,) = gaps_in(pairwise(times), 30 * MINUTE)
    assert gap.start <= time < gap.end
    assert watched(times, 30 * MINUTE)[2:] == [gap]


def test_a_holiday_is_a_gap_and_the_weekend_after_it_is_not():
    times = [time for time in opens(DAY, 42) if time.weekday() < 5 and time != MONDAY + 14 * DAY]
    assert watched(times, DAY)[1:] == [Gap(MONDAY + 12 * DAY, MONDAY + 15 * DAY, 3)]


def test_months_and_days_of_unequal_length_are_no_gaps():
    months = [datetime(2024 + number // 12, number % 12 + 1, 1, tzinfo=UTC) for number in range(24)]
    assert watched(months, 31 * DAY) == watched(months, 30 * DAY) == []
    assert [gap.bars for gap in watched(months[:13] + months[14:], 31 * DAY)] == [1]
    days = [(datetime(2025, 1, 1, tzinfo=NEW_YORK) + number * DAY).astimezone(UTC) for number in range(365)]
    assert watched(days, DAY) == []


def test_a_break_may_start_a_few_minutes_early():
    lost = [*range(1320, 1380), *range(1440 + 1317, 1440 + 1381)]
    times = [time for number, time in enumerate(opens(MINUTE, 2)) if number not in lost]
    assert [gap.bars for gap in watched(times, MINUTE)] == [60]


@pytest.mark.parametrize(("first", "second"), [((600, 601), (540, 661)), ((540, 661), (600, 601))])
def test_an_outage_does_not_excuse_one_of_another_length(first, second):
    lost = [*range(*first), *(1440 + number for number in range(*second))]
    times = [time for number, time in enumerate(opens(MINUTE, 2)) if number not in lost]
    assert len(watched(times, MINUTE)) == len(gaps_in(pairwise(times), MINUTE)) == 2


def test_only_christmas_and_new_year_are_gaps_in_real_currency_prices(shared):
    (series,) = read_candles(shared / "market" / "candles" / "EURUSD-4h.csv.gz")
    gaps = gaps_in(pairwise(candle.time for candle in series.candles), series.timeframe)
    assert gaps
    assert all(gap.start.month == 12 and gap.start.day >= 22 for gap in gaps)
