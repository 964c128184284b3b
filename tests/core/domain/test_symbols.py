import pytest

from tradelore.core.domain.symbols import canonical_symbol


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "BTCUSDT",
            "btc/usdt",
            "BTC/USDT:USDT",
            "BTC-USDT",
            "BTCUSDTPERP",
            "BTC_USDT",
            "BINANCE:BTCUSDT.P",
            "BTC-USDT-SWAP",
        ],
        [
            "XAUUSD",
            "XAUUSD+",
            "XAUUSDm",
            "XAUUSDc",
            "XAUUSDr",
            "xauusd.pro",
            "XAU/USD",
            "XAUUSD.a",
            "XAUUSD#",
        ],
        ["US30", "US30.cash", "us30m", "US30Cash"],
        ["USTEC", "USTECm"],
        ["BNBUSD", "BNBUSDm"],
        ["STETHDAI", "STETH-DAI", "stETH/DAI"],
        ["BTCUSD", "XBTUSD", "XBT/USD"],
    ],
)
def test_a_venues_spelling_does_not_split_a_symbol(spellings):
    assert set(map(canonical_symbol, spellings)) == {spellings[0]}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("BTCUSD", "BTCUSDT"),
        ("BTCUSD", "BTCUSDC"),
        ("BRK.A", "BRK.B"),
        ("BTC/USDT:USDT", "BTC/USDT:USDT-260327"),
    ],
)
def test_different_instruments_stay_apart(one, other):
    assert canonical_symbol(one) != canonical_symbol(other)
