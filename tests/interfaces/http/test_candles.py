from tests.support import hours
from tradelore.core.domain.wire import time_text


def test_an_auditor_reads_the_candles_that_a_feed_sent(server):
    bars = [[time_text(hours(hour)), 1, 2, 0.5, 1.5, None] for hour in (0, 1, 4)]
    sent = server.http("feed").post("/candles", json={"symbol": "CANDLED", "seconds": 3600, "candles": bars})
    sent.raise_for_status()
    http = server.http("auditor")
    page = http.get("/candles?symbol=candled&seconds=3600&limit=1").json()
    assert (page["candles"][0]["close"], page["earlier"]) == (1.5, bars[2][0])
    (series,) = http.get("/candles/series?symbol=candled").json()["series"]
    assert series["latest_gaps"] == [{"start": time_text(hours(2)), "end": bars[2][0], "bars": 2}]
    assert http.get("/candles/series?symbol=candled&gaps=false").json()["series"][0]["gaps"] is None
