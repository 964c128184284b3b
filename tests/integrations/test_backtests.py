import json
import subprocess

import pytest

from tests.integrations.bots import SCRIPTS, freqtrade_command
from tests.integrations.markets import FAILED_BREAKOUT, RECOVERED_DIP, WARM_UP, ranging


def stakes(trades, tag):
    return [round(trade["stake_amount"]) for trade in trades if trade["enter_tag"] == tag]


@pytest.fixture
def bot(bot):
    bot.coins = ["BTC"]
    bot.write_candles("BTC", ranging(14))
    return bot


def test_tradelore_installs_beside_freqtrade_without_a_conflict():
    freqtrade_command()
    checked = subprocess.run([SCRIPTS / "python", "-m", "pip", "check"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def test_a_losing_signal_is_resized_then_blocked_and_probed_with_the_reason_in_the_log(bot):
    trades = bot.backtest("RangeEdges", "Tiny")
    assert stakes(trades["RangeEdges"], "breakout") == [100] * 6 + [50] * 2 + [25]
    assert stakes(trades["RangeEdges"], "dip") == [100] * 14
    assert bot.lines("Resized BTC/USDT long (breakout) from 100.00 USDT to 50.00 USDT.")
    refusal = bot.lines("Refused BTC/USDT long (breakout).")[0]
    for part in (
        "Rule negative_expectancy",
        "against a limit of -0.05: lifts ",
        "Worst trades: BTC/USDT -2.",
    ):
        assert part in refusal
    assert stakes(trades["Tiny"], "breakout") == [8] * 6 + [6] * 3, "cuts are raised to the venue's minimum"
    assert not (bot.folder / "book.db").exists(), "the book in the config is left alone"
    assert not list(bot.temporary.glob("tradelore-*"))


def test_a_strategys_own_callbacks_run_inside_the_gate_whatever_the_order_of_bases(bot):
    for name, trades in bot.backtest("MixinFirst", "MixinLast", "CallsSuper").items():
        assert stakes(trades, "breakout") == [200] * 6 + [100] * 2 + [50], name
        assert stakes(trades, "dip") == [], name


def test_nothing_opens_when_a_callback_raises_or_goes_round_the_gate(bot):
    trades = bot.backtest("StakeRaises", "ConfirmRaises", "Overrides", "Oversizes")
    assert not any(trades.values())
    assert len(bot.lines("Refusing entries: RuntimeError: no stake today.")) == 1
    assert len(bot.lines("Refusing entries: RuntimeError: no answer today.")) == 1
    assert bot.lines("the gate was not asked about its stake")
    assert bot.lines("is above the 100 granted")


def test_a_loss_is_unknown_to_entries_at_the_open_of_the_candle_that_made_it(bot):
    (bot.folder / "policy.toml").write_text(
        "[limits.cool_down]\nminutes = 600\nsame_symbol = false\n[limits.stale_feed]\nminutes = 5\n"
    )
    bot.coins = ["BTC", "ETH", "SOL"]
    for coin, delay in zip(bot.coins, (0, 2, 3), strict=True):
        move = RECOVERED_DIP if delay else FAILED_BREAKOUT
        bot.write_candles(coin, WARM_UP + [100.0] * delay + move + [100.0] * (3 - delay))
    btc, eth = sorted(bot.backtest("RangeEdges")["RangeEdges"], key=lambda trade: trade["pair"])
    assert (eth["pair"], eth["open_date"]) == ("ETH/USDT", btc["close_date"])
    (refusal,) = bot.lines("Refused SOL/USDT")
    assert "Rule cool_down" in refusal
    assert "(2025-01-06 13:00:00 UTC)" in refusal


def test_adds_to_a_leveraged_short_stop_at_the_exposure_limit(bot):
    (bot.folder / "policy.toml").write_text('[limits.exposure]\nmax = 500\ncurrency = "USDT"\n')
    bot.futures = True
    bot.write_candles("BTC", ranging(2))
    trades = bot.backtest("AddsToShorts")["AddsToShorts"]
    assert len(trades) == 2
    for trade in trades:
        entries = [order["amount"] * order["safe_price"] for order in trade["orders"] if order["ft_is_entry"]]
        assert (trade["is_short"], [round(value) for value in entries]) == (True, [200, 200, 100])
    assert "Rule exposure" in bot.lines("Refused an add to BTC/USDT:USDT short (dip)")[0]


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_every_hyperopt_epoch_starts_with_an_empty_book(bot, jobs):
    options = ("--spaces", "buy", "--epochs", "4", "--hyperopt-loss", "OnlyProfitHyperOptLoss")
    bot.run("hyperopt", "--strategy", "Tunable", "--job-workers", jobs, "--random-state", "1", *options)
    (results,) = (bot.folder / "hyperopt_results").glob("*.fthypt")
    epochs = [json.loads(line)["results_metrics"] for line in results.read_text().splitlines()]
    assert [epoch["total_trades"] for epoch in epochs] == [23] * 4
    assert not list(bot.temporary.glob("tradelore-*"))
