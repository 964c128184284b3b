"""The sentences of the what-if report. The terminal, the page and the JSON all take theirs from here."""

from tradelore.core.domain.values import SIMULATED, UNKNOWN, UNLABELLED
from tradelore.core.domain.wording import count, money
from tradelore.core.research.comparison import BEST_BETS, Comparison
from tradelore.core.research.conclusion import FALSE_ALARM_RATE, MIN_BETS, MIN_TRADES, ground_of
from tradelore.core.research.patterns import Dimension, Slice
from tradelore.core.research.records import SetupRecord
from tradelore.core.research.whatif import LARGEST_TRADES, WhatIf
from tradelore.interfaces.reports.figures import (
    INTERVAL,
    amount,
    in_currency,
    p_equals,
    result_with_unit,
    share,
    size,
)

_DOMINANT_SHARE = 0.25
_TRADES_FOR_EVEN_ODDS = 1000
_NAMED = 3
_ENTRIES: dict[Dimension, str] = {
    "symbol": "Trades on {}",
    "side": "Trades on the {} side",
    "volatility": "Entries in {} volatility",
    "trend": "Entries while the trend was {}",
    "hour": "Entries at {} UTC",
    "weekday": "Entries on {}s",
    "previous_result": "Entries {} on the same symbol",
}


def summary(comparison: Comparison) -> str:
    """Why the conclusion is what it is, with the money behind it."""
    currency, choosing = comparison.currency, comparison.choosing
    effect, p = _effect(comparison), p_equals(choosing.p_value)
    chosen = amount(choosing.amount, currency)
    match ground_of(comparison):
        case "short_history":
            return _short_history(comparison)
        case "never_acted":
            return (
                f"The gate would have let all {comparison.trades:,} trades through at full stake, "
                "so it changed nothing and there is no cut or block to judge."
            )
        case "seldom_acted":
            return (
                f"{effect}, but it acted on only {count(comparison.acted_on, 'trade')} "
                f"({count(comparison.bets_acted_on, 'separate bet')}), too few to judge it by."
            )
        case "lower_result" if choosing.amount > 0:
            luck = "" if choosing.p_value <= FALSE_ALARM_RATE else "could be luck and "
            return (
                f"{effect}. Trading less cost {size(comparison.trading_less, currency)}; its choice of "
                f"trades won back {size(choosing.amount, currency)} ({p}), which {luck}was not enough."
            )
        case "lower_result":
            return (
                f"{effect}. Cutting every stake alike would have done {size(choosing.amount, currency)} "
                "better than its choice of trades."
            )
        case "rests_on_few_bets":
            return (
                f"{effect}, and its choice of trades made {chosen} ({p}), but none of that is left "
                f"without its {BEST_BETS} best calls."
            )
        case "beat_placebo":
            return (
                f"{effect}. It beat simply trading less by {size(choosing.amount, currency)}, "
                f"more than luck explains ({p}).{_side_bet(comparison)}"
            )
        case "placebo_did_as_well" if choosing.amount <= 0:
            return (
                f"{effect}, but only by staking less on a losing history: cutting every stake alike "
                f"would have saved {size(comparison.trading_less, currency)}."
            )
        case "placebo_did_as_well":
            return (
                f"{effect}, but cutting every stake alike would have saved "
                f"{size(comparison.trading_less, currency)} of that, and the rest could be luck ({p})."
            )
        case "within_luck":
            return (
                f"{effect}. Its choice of trades made {chosen}, but luck could give as much ({p}; "
                f"{INTERVAL} {amount(choosing.low)} to {amount(choosing.high)})."
            )


def _effect(comparison: Comparison) -> str:
    if not comparison.change:
        return "The gate would have left your result as it was"
    verb = "raised" if comparison.change > 0 else "lowered"
    return f"The gate would have {verb} your result by {size(comparison.change, comparison.currency)}"


def _short_history(comparison: Comparison) -> str:
    if not comparison.trades:
        return "No trade has closed yet, so there is nothing to replay."
    held = f"Judging a gate takes at least {MIN_TRADES} closed trades, and there "
    held += f"{'is' if comparison.trades == 1 else 'are'} {comparison.trades}."
    if comparison.trades >= MIN_TRADES:
        held = (
            f"So many of these {comparison.trades:,} trades were open together that they make only "
            f"{count(comparison.bets, 'separate bet')}, and judging a gate takes at least {MIN_BETS}."
        )
    return f"{held} {_effect(comparison) if comparison.acted_on else 'The gate would have changed nothing'}."


def _side_bet(comparison: Comparison) -> str:
    within = comparison.choosing_within_sides
    if within is None or within.p_value <= FALSE_ALARM_RATE:
        return ""
    return (
        " That may be no more than favouring one side: with longs and shorts matched apart the gain is "
        f"{amount(within.amount, comparison.currency)} ({p_equals(within.p_value)})."
    )


def scope(report: WhatIf) -> str:
    coverage = report.coverage
    parts = [count(coverage.replayed, "closed trade")]
    if coverage.first_entry and coverage.last_close:
        parts.append(f"{coverage.first_entry:%Y-%m-%d} to {coverage.last_close:%Y-%m-%d}")
    return ", ".join([*parts, f"policy {report.headline.policy}"])


def provenances(report: WhatIf) -> list[str]:
    return [f"{number:,} {name}" for name, number in report.coverage.provenances]


def actions(comparison: Comparison) -> str:
    if not comparison.acted_on:
        return "The gate cut and blocked nothing, so all three are the same."
    return (
        f"The gate blocked {comparison.blocked:,} and cut {comparison.resized:,} of "
        f"{count(comparison.trades, 'trade')}, for an exposure of {share(comparison.exposure)}. "
        "The placebo takes every trade at that share of its stake."
    )


def tests(comparison: Comparison) -> list[str]:
    """How sure the gain from choosing is, measured in each way that the history allows."""
    choosing = comparison.choosing
    lines = [
        f"Choosing is the gain over the placebo: {amount(choosing.amount, comparison.currency)} "
        f"({INTERVAL} {amount(choosing.low)} to {amount(choosing.high)}; {p_equals(choosing.p_value)})."
    ]
    if in_r := comparison.choosing_in_r:
        lines.append(
            f"At equal risk on every trade, choosing made {in_r.value:+z,.1f} R "
            f"({INTERVAL} {in_r.low:+z,.1f} to {in_r.high:+z,.1f}; {p_equals(in_r.p_value)})."
        )
    if within := comparison.choosing_within_sides:
        lines.append(
            f"With longs and shorts matched apart, it made {amount(within.amount, comparison.currency)} "
            f"({INTERVAL} {amount(within.low)} to {amount(within.high)}; {p_equals(within.p_value)})."
        )
    return lines


def setup_name(row: SetupRecord) -> str:
    name = f"{row.signal} {row.side}"
    if row.symbol is not None:
        name += f" on {row.symbol}"
    return name if row.volatility in (None, UNKNOWN) else f"{name}, {row.volatility} volatility"


def costly_setups(report: WhatIf) -> str:
    sure = [row for row in report.signals + report.setups if row.record.stands_out]
    losing = [row for row in sure if row.record.expectancy < 0]
    if not losing:
        if not any(row.record.interval for row in report.signals):
            return "There are too few trades to say that any setup keeps losing."
        return "No setup loses by more than luck could explain."
    # An exact setup adds nothing to the news that its whole signal loses.
    pooled = {(row.signal.casefold(), row.side) for row in losing if row.symbol is None}
    losing = [row for row in losing if row.symbol is None or (row.signal.casefold(), row.side) not in pooled]
    named = "; ".join(
        f"{setup_name(row)} ({amount(row.record.net, report.headline.currency)} over "
        f"{count(row.record.trades, 'trade')})"
        for row in losing[:_NAMED]
    )
    more = f"; and {len(losing) - _NAMED:,} more" if len(losing) > _NAMED else ""
    return f"Losing by more than luck explains: {named}{more}."


def expectancy_note(report: WhatIf) -> str:
    unit = {
        "r": "in R, the amount risked",
        "return": "as a net return on the position's value, so it can differ in sign from the money",
        "money": "in money, since not every trade has R or a return",
    }[report.unit]
    return (
        f"Expectancy is the mean result of a trade, {unit}. The most surely losing come first. "
        "One interval in ten misses by chance; only a marked row holds up after allowing for all the rows."
    )


def today(report: WhatIf) -> str:
    blocked = sum(standing.action == "block" for standing in report.today)
    cut = sum(standing.action == "resize" for standing in report.today)
    if not blocked and not cut:
        return "Knowing this whole history, the gate would allow every setup at full stake."
    return (
        f"Knowing this whole history, the gate would block {blocked:,} and cut {cut:,} "
        f"of {count(len(report.today), 'setup')}."
    )


def findings(report: WhatIf) -> list[str]:
    """The patterns that passed their test, or one sentence saying that none did."""
    patterns = report.patterns
    if not patterns.comparisons:
        return ["There are too few trades to compare symbols, sides or times."]
    lines = [
        _finding(report, breakdown.dimension, each)
        for breakdown in patterns.breakdowns
        for each in breakdown.slices
        if each.record.stands_out
    ]
    if patterns.sizing and patterns.sizing_stands_out:
        ratio = patterns.sizing.after_loss / patterns.sizing.after_win
        lines.append(
            f"Positions opened after a loss were {share(abs(ratio - 1))} "
            f"{'larger' if ratio > 1 else 'smaller'} than those after a win."
        )
    return lines or [
        f"Nothing stands out: in {count(patterns.comparisons, 'comparison')}, no difference "
        "is larger than luck could explain."
    ]


def _finding(report: WhatIf, dimension: Dimension, each: Slice) -> str:
    record, currency = each.record, report.headline.currency
    own, others = (
        result_with_unit(value, report.unit, currency) for value in (record.expectancy, each.others)
    )
    direction = "worse" if record.expectancy < each.others else "better"
    return (
        f"{_ENTRIES[dimension].format(each.name)} did {direction} "
        f"than the rest: {own} a trade against {others} ({count(record.trades, 'trade')}, "
        f"net {amount(record.net, currency)})."
    )


def sizing(report: WhatIf) -> str:
    sizes = report.patterns.sizing
    if sizes is None:
        return (
            "Size after a loss is unknown: it takes sizes, opening times, and entries after wins and losses."
        )
    reading = "" if report.patterns.sizing_stands_out else " That is within what luck could explain."
    if f"{sizes.after_loss:.2f}" == f"{sizes.after_win:.2f}":
        return "Positions were the same size after a loss as after a win."
    return (
        f"Positions were {sizes.after_loss:,.2f} times their symbol's usual size after a loss, "
        f"and {sizes.after_win:,.2f} times after a win.{reading}"
    )


def fees(report: WhatIf) -> str:
    known, currency = report.fees, report.headline.currency
    if known is None:
        return "Fees are unknown: the history does not state them."
    subject = (
        "Fees" if known.trades == report.headline.trades else f"Fees on the {known.trades:,} that state them"
    )
    if not known.paid:
        return f"{subject} are stated as zero. Any spread is inside the prices."
    paid, before = size(known.paid, currency), size(known.before_fees, currency)
    if known.paid < 0:
        return f"{subject} came to a credit of {paid}."
    if known.share_of_profit is None:
        return f"{subject} took {paid}, on top of {before} lost before fees."
    if known.share_of_profit > 1:
        return f"{subject} took {paid}, and turned a profit of {before} into a loss."
    return f"{subject} took {paid}, {share(known.share_of_profit)} of the {before} made before fees."


def caveats(report: WhatIf) -> list[str]:
    """The limits that apply to this history."""
    coverage, headline = report.coverage, report.headline
    lines = []
    if simulated := [f"{number:,} {name}" for name, number in coverage.provenances if name in SIMULATED]:
        lines.append(f"Simulated trades ({', '.join(simulated)}) are not evidence of live results.")
    if report.other_currencies:
        lines.append(
            f"Currencies are never added. The findings cover the {count(headline.trades, 'trade')}"
            f"{in_currency(headline.currency) or ' with no stated currency'}; the others are shown apart."
        )
    if coverage.still_open:
        lines.append(f"Left out, with any unrealised loss: {count(coverage.still_open, 'open trade')}.")
    if not headline.trades:
        return lines
    if coverage.without_opening_time:
        lines.append(
            f"With no opening time, {count(coverage.without_opening_time, 'trade')} had to be judged as of "
            "the close. The gate may so have known more than it could have at entry."
        )
    if headline.trades >= MIN_TRADES and report.largest_trades_share >= _DOMINANT_SHARE:
        lines.append(
            f"The {LARGEST_TRADES} largest trades are {share(report.largest_trades_share)} of all money won "
            "and lost, so the totals say more about them than about the rest."
        )
    if report.capped:
        lines.append(_capped(report))
    if all(row.signal == UNLABELLED for row in report.signals):
        lines.append("No trade names its signal, so the gate has little to choose between. Tag your entries.")
    if all(row.volatility == UNKNOWN for row in report.setups):
        lines.append("No trade has a volatility bucket. Give --candles to let the gate tell regimes apart.")
    if headline.acted_on:
        lines += _limits_of_the_test(headline)
    return [
        *lines,
        "Equity and drawdown count closed trades only; open positions may have been deeper in loss.",
    ]


def _limits_of_the_test(headline: Comparison) -> list[str]:
    lines = []
    if headline.trades < _TRADES_FOR_EVEN_ODDS and headline.choosing.p_value > FALSE_ALARM_RATE:
        lines.append(
            "A real effect is easily missed here: the test finds one about 20% of the time at 300 trades "
            "and 55% at 1,000."
        )
    return [
        *lines,
        "A replay cannot see the entries that a block would have made room for, or how a cut would have "
        "changed later trades, as in a grid.",
        "A p-value is void if the policy was tuned on this history, or picked as the best of several.",
    ]


def _capped(report: WhatIf) -> str:
    named = "; ".join(
        f"{trade.id} on {trade.symbol}, {money(trade.pnl or 0, trade.currency)}"
        for trade in report.capped[:_NAMED]
    )
    return (
        f"Memory capped {count(len(report.capped), 'extreme result')} ({named}"
        f"{'; and more' if len(report.capped) > _NAMED else ''}). Totals count them in full. "
        "Check for a false row."
    )
