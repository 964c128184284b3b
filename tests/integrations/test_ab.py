import json
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from tests.integrations.bots import FIRST_CANDLE
from tests.integrations.markets import ranging
from tradelore import Trade
from tradelore.core.research.ab import compare
from tradelore.core.research.ab_checks import Leg, Signal

HOUR = timedelta(hours=1)


def ab(*arguments, **options):
    command = [sys.executable, "-m", "tradelore", "ab", *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def real_ab(bot, *arguments, rounds):
    bot.coins = ["BTC"]
    bot.write_candles("BTC", ranging(rounds))
    return ab("--freqtrade", bot.command, *arguments, "--", "--userdir", ".", **bot.prepare())


def test_a_strategy_without_the_mixin_is_compared_and_the_parts_add_up(bot):
    done = real_ab(bot, "--strategy", "Plain", "--json", "--keep", "kept", rounds=50)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["conclusion"], result["ungated"]["trades"]) == ("helped", 100)
    assert result["gated"]["trades"] == result["verdicts"]["allow"] + result["verdicts"]["resize"] < 100
    parts = [Decimal(result[name]) for name in ("trading_less", "choosing", "knock_on")]
    assert sum(parts) == Decimal(result["gated"]["net_pnl"]) - Decimal(result["ungated"]["net_pnl"])
    assert abs(parts[2]) < 1 < parts[1]
    assert "Refused BTC/USDT long (breakout)" in (bot.folder / "kept" / "gated.log").read_text()


def test_the_example_loses_its_gate_for_the_ungated_leg(bot):
    done = real_ab(bot, "--strategy", "RangeEdges", "--policy", "loss-count", rounds=6)
    assert done.returncode == 0, done.stderr
    assert "The gate allowed 8, resized 1 and blocked 3." in done.stdout
    assert [line.split()[1] for line in done.stdout.splitlines() if "ated  " in line] == ["12", "9"]
    assert "Too few trades to tell" in done.stdout


def test_a_strategy_with_random_signals_is_not_comparable(bot):
    done = real_ab(bot, "--strategy", "Fickle", rounds=2)
    assert done.returncode == 1, done.stderr
    assert "reached only one leg" in done.stdout
    assert "from choosing" not in done.stdout


def test_a_failed_backtest_is_reported_in_freqtrades_words(bot):
    done = real_ab(bot, "--strategy", "Missing", rounds=1)
    assert done.returncode == 2
    assert "ungated backtest failed: Impossible to load Strategy 'Missing'" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--strategy", "S", "--freqtrade", "no-such-command"], "give its path with --freqtrade"),
        (["--strategy", "S", "--policy", "no-such-policy"], "neither a file nor a policy"),
        (["--strategy", "S()", "--freqtrade", sys.executable], "not the name of a class"),
        (["--strategy", "S", "--freqtrade", sys.executable, "--", "--export=none"], "is set by `ab` itself"),
    ],
)
def test_bad_input_is_refused_before_any_backtest(arguments, message):
    done = ab(*arguments)
    assert (done.returncode, message in done.stderr, "Backtesting" in done.stderr) == (2, True, False)


def trade(number, pnl=-1, **changes):
    opened_at = FIRST_CANDLE + 10 * number * HOUR
    fields = {
        "opened_at": opened_at,
        "closed_at": opened_at + 4 * HOUR,
        "stake": Decimal(100),
        "fees": Decimal(1),
    }
    return Trade(id=str(number), symbol="BTC/USDT", side="long", pnl=Decimal(pnl), **fields | changes)


def leg(trades, **changes):
    signals = frozenset(Signal("BTC/USDT", "long", trade(number).opened_at) for number in range(400))
    return replace(
        Leg(trades=trades, signals=signals, candle=HOUR, verdicts={"allow": len(trades)}), **changes
    )


TEN = [trade(number) for number in range(10)]


@pytest.mark.parametrize(
    ("ungated", "gated", "failed"),
    [
        (TEN, leg(TEN[:5]), None),
        (
            TEN,
            leg(TEN, signals=leg(TEN).signals | {Signal("ETH/USDT", "long", FIRST_CANDLE)}),
            "same_signals",
        ),
        (TEN, leg([trade(0, opened_at=FIRST_CANDLE + HOUR)]), "trades_from_strategy"),
        (TEN, leg([replace(trade(0), side="short")]), "trades_from_strategy"),
        ([], leg([]), "trades_from_strategy"),
        (TEN, leg([], verdicts={"fault": 10}), "gate_answered"),
        (TEN, leg(TEN, verdicts={"allow": 9}), "gate_answered"),
        (TEN, leg([], verdicts={}), "gate_answered"),
        (TEN, leg([replace(each, closed_at=each.opened_at + HOUR) for each in TEN]), "holding_time"),
        (TEN, leg([trade(number) for number in range(13)]), "fees"),
    ],
)
def test_each_check_fails_on_its_own_fault_and_voids_the_conclusion(ungated, gated, failed):
    result = compare(leg(ungated), gated)
    assert [check.name for check in result.checks if not check.passed] == ([failed] if failed else [])
    assert (result.conclusion == "not comparable") == bool(failed)


def test_blocking_the_signal_that_holds_longest_is_not_churn():
    slow = [trade(number, signal="slow", closed_at=FIRST_CANDLE + 1000 * HOUR) for number in range(10, 40)]
    assert all(check.passed for check in compare(leg(TEN + slow), leg(TEN)).checks)


@pytest.mark.parametrize(("pnl", "conclusion"), [(-2, "only traded less"), (2, "would have cost you")])
def test_halving_every_stake_is_trading_less_and_no_choosing(pnl, conclusion):
    halved = [trade(number, pnl // 2, stake=Decimal(50)) for number in range(100)]
    result = compare(leg([trade(number, pnl) for number in range(100)]), leg(halved))
    assert (result.trading_less, result.choosing, result.conclusion) == (-50 * pnl, 0, conclusion)


def test_an_entry_that_a_refusal_made_room_for_is_not_credited_to_choosing():
    result = compare(leg(TEN), leg([*TEN[1:], trade(11, pnl=500)]))
    assert (result.trading_less, result.choosing, result.knock_on) == (1, 0, 500)
