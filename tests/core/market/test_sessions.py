import pytest

from tradelore.core.domain.values import parse_time
from tradelore.core.market.sessions import session_at


@pytest.mark.parametrize(
    ("moment", "session"),
    [
        ("2026-01-06T02:00Z", "Sydney and Tokyo overlap"),
        ("2026-01-06T07:59Z", "Tokyo session"),
        ("2026-07-07T07:00Z", "Tokyo and London overlap"),
        ("2026-01-06T12:30Z", "London session"),
        ("2026-03-17T12:30Z", "London and New York overlap"),
        ("2026-03-17T16:30Z", "London and New York overlap"),
        ("2026-07-07T16:30Z", "New York session"),
        ("2026-01-09T21:00Z", "New York session"),
        ("2026-01-10T12:00Z", "Between sessions"),
        ("2026-01-11T22:00Z", "Sydney session"),
    ],
)
def test_each_session_follows_its_own_clock_changes_and_weekend(moment, session):
    assert session_at(parse_time(moment)) == session
