"""The kinds of live feed."""

from tradelore.adapters.feeds.exchange import ExchangeSettings
from tradelore.adapters.feeds.fear_greed import FearGreedSettings
from tradelore.adapters.feeds.feed import FeedSettings
from tradelore.adapters.feeds.files import FilesSettings
from tradelore.adapters.feeds.metatrader import MetaTraderSettings

FEEDS: dict[str, type[FeedSettings]] = {
    "ccxt": ExchangeSettings,
    "fear_greed": FearGreedSettings,
    "mt5": MetaTraderSettings,
    "files": FilesSettings,
}
