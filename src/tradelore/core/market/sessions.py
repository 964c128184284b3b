"""The currency market's sessions. Each keeps its own city's clock, weekend and daylight saving."""

from datetime import datetime

from tradelore.core.domain.values import parse_zone

# The local hours at which each opens and closes.
_SESSIONS = {
    "Sydney": ("Australia/Sydney", 7, 16),
    "Tokyo": ("Asia/Tokyo", 9, 18),
    "London": ("Europe/London", 8, 17),
    "New York": ("America/New_York", 8, 17),
}
_SATURDAY = 5


def session_at(moment: datetime) -> str:
    """In words, such as "London session" or "London and New York overlap". Holidays are not known."""
    cities = []
    for city, (zone, opens, closes) in _SESSIONS.items():
        local = moment.astimezone(parse_zone(zone))
        if local.weekday() < _SATURDAY and opens <= local.hour < closes:
            cities.append(city)
    if len(cities) > 1:
        return f"{' and '.join(cities)} overlap"
    return f"{cities[0]} session" if cities else "Between sessions"
