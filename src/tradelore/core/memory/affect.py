"""An agent's state, from its account's real results: confidence, appetite, drawdown, streaks and caps."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from tradelore.core.domain.values import UNKNOWN
from tradelore.core.domain.wording import count
from tradelore.core.gate import stance
from tradelore.core.gate.limits import Limits
from tradelore.core.gate.risk import Curve, Track
from tradelore.core.gate.rules.adaptive_risk import AdaptiveRisk
from tradelore.core.gate.rules.drawdown import percent_below_peak
from tradelore.core.gate.rules.limit import EACH
from tradelore.core.operations.agent import Advice, AgentState, Caps, Equity

_USUAL_DRAWDOWN_PERCENT = Decimal(30)
_FULL_APPETITE = 0.75


def agent_state(
    account: str, track: Track, mistakes: int, limits: Limits, refusals: Sequence[str], now: int
) -> AgentState:
    """`refusals` say why the gate would now refuse any entry of this account."""
    step = stance.current_step(track.step, track.last_loss_at, mistakes, now)
    caps = _caps(account, limits, step)
    equity = tuple(_equity(currency, curve) for currency, curve in sorted(track.curves.items()))
    drawdown = max(
        (each.drawdown_percent for each in equity if each.drawdown_percent is not None), default=None
    )
    used = float((drawdown or 0) / caps.drawdown_percent)
    appetite = 0.0 if refusals else float(stance.SCALES[step].size) * max(0.0, 1 - used * used)
    advice: Advice = "normal" if appetite >= _FULL_APPETITE else "reduce_size" if appetite else "stop_trading"
    return AgentState(
        account=account,
        advice=advice,
        reasons=(*refusals, *_reasons(account, track, step, mistakes, equity, caps)),
        stance=stance.STANCES[step],
        confidence=track.form,
        risk_appetite=appetite,
        winning_streak=track.wins,
        losing_streak=track.streak,
        drawdown_percent=drawdown,
        equity=equity,
        caps=caps,
    )


def _caps(account: str, limits: Limits, step: int) -> Caps:
    """Each is the operator's tightest ceiling, scaled down by the stance."""
    ours = (None, EACH, account)
    rules = [each for each in limits.adaptive_risk if each.account in ours]
    leverages = [each.max_leverage for each in rules if each.max_leverage]
    drawdowns = [each.max_drawdown_percent for each in rules if each.max_drawdown_percent]
    drawdowns += [each.max_percent for each in limits.drawdown if each.max_percent and each.account in ours]
    kelly = min(each.kelly_fraction for each in rules or [AdaptiveRisk()])
    return Caps(
        leverage=stance.leverage_cap(min(leverages), step) if leverages else None,
        drawdown_percent=stance.drawdown_cap(min(drawdowns, default=_USUAL_DRAWDOWN_PERCENT), step),
        kelly_fraction=kelly * float(stance.SCALES[step].size),
        bind_the_gate=bool(rules),
    )


def _equity(currency: str, curve: Curve) -> Equity:
    balance = curve.balance
    return Equity(
        currency=currency,
        equity=balance,
        peak=None if balance is None else balance + curve.below_peak,
        drawdown=curve.below_peak,
        drawdown_percent=None if balance is None else percent_below_peak(curve),
    )


def _reasons(
    account: str, track: Track, step: int, mistakes: int, equity: Sequence[Equity], caps: Caps
) -> Iterator[str]:
    if step:
        causes = [f"{count(track.streak, 'loss', 'losses')} in a row"] if track.streak > 1 else []
        causes = causes or (["an earlier run of losses"] if track.step else [])
        if mistakes >= stance.MISTAKES_A_STEP:
            causes.append(f"mistakes admitted on {count(mistakes, 'trade')} this week")
        yield f"The stance is {stance.STANCES[step]} after {' and '.join(causes)}."
    for each in equity:
        unit = "" if each.currency == UNKNOWN else f" in {each.currency}"
        if each.drawdown_percent is None:
            yield f"Equity{unit} is unknown until an operator records a deposit in account {account}."
        elif each.drawdown_percent * 2 > caps.drawdown_percent:
            yield (
                f"Equity{unit} is {each.drawdown_percent:.1f}% below its peak, "
                f"and the cap is {float(caps.drawdown_percent):g}%."
            )
