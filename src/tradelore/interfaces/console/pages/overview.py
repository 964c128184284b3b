"""The first page: results, what the gate did to them, limits, health and the latest events. It also halts."""

from functools import partial

from starlette.responses import Response

from tradelore.core.domain.errors import InputError
from tradelore.core.domain.wording import money
from tradelore.core.operations.limits import HALT, QUERY_STATUS, RESUME, LimitUse
from tradelore.interfaces.console.charts import Chart, Line, line_chart
from tradelore.interfaces.console.studies import Study
from tradelore.interfaces.console.visit import Visit
from tradelore.service.views.overview.effect import EFFECT, GateEffect
from tradelore.service.views.overview.equity import EQUITY, PERIOD_DAYS, Equity
from tradelore.service.views.overview.feed import FEED
from tradelore.service.views.overview.health import HEALTH
from tradelore.service.views.overview.outline import OUTLINE

_WAITS = ("cool_down",)
"""Limits that ease as what they observe grows."""


def _page(visit: Visit) -> Response:
    outline, status = visit.call(OUTLINE), visit.call(QUERY_STATUS)
    if outline.is_empty:
        return visit.page("overview.html", outline=outline, status=status)
    choice, fault = visit.given("currency", "money", "period"), None
    choice |= {"chosen": visit.query["account"]} if "account" in visit.query else {}
    try:
        equity = visit.study(EQUITY, **choice)
    except InputError as error:
        choice, fault, equity = {}, str(error), visit.study(EQUITY)
    effect = _effect(visit, equity, choice)
    uses = [(each, _share(each)) for each in status.limits]
    return visit.page(
        "overview.html",
        outline=outline,
        status=status,
        fault=fault,
        periods=PERIOD_DAYS,
        period=choice.get("period", "all"),
        equity=equity,
        effect=effect,
        charts=_charts(equity.value, effect.value),
        uses=sorted(uses, key=lambda each: (not each[0].refusal, -each[1])),
        health=visit.study(HEALTH),
        feed=visit.call(FEED),
    )


def _effect(visit: Visit, equity: Study[Equity], choice: dict[str, str]) -> Study[GateEffect]:
    """It is of the purse that the equity is of, so it waits for that."""
    if equity.value is None:
        return Study(error=equity.error, is_pending=equity.is_pending)
    if purse := equity.value.purse:
        return visit.study(EFFECT, **purse._asdict())
    return visit.study(EFFECT, account=choice.get("chosen"))


def _charts(equity: Equity | None, effect: GateEffect | None) -> dict[str, Chart]:
    if equity is None or equity.purse is None:
        return {}
    charts, words = {}, partial(money, currency=equity.purse.currency)
    if (realised := equity.realised) and realised.trades:
        charts["equity"] = line_chart(realised.times, [Line("Equity", "gated", realised.equity)], words)
        fall = [Line("Drawdown", "loss", realised.drawdown)]
        charts["drawdown"] = line_chart(realised.times, fall, words, ticks=2)
    if effect and (measured := effect.measured):
        legs = {"Gated": measured.gated, "Ungated": measured.ungated, "Placebo": measured.placebo}
        lines = [Line(name, name.lower(), values) for name, values in legs.items()]
        charts["effect"] = line_chart(measured.times, lines, money)
    return charts


def _share(use: LimitUse) -> float:
    if use.observed is None or not use.limit:
        return float(bool(use.refusal))
    share = float(use.observed) / float(use.limit)
    return max(0.0, 1 - share if use.rule in _WAITS else share)


def _halt(visit: Visit) -> Response:
    visit.call(HALT, **_stated(visit, "account", "reason"))
    return visit.back()


def _resume(visit: Visit) -> Response:
    visit.call(RESUME, **_stated(visit, "account", "reason"), reset=visit.form.get("reset") == "yes")
    return visit.back()


def _stated(visit: Visit, *names: str) -> dict[str, str]:
    return {name: visit.form[name] for name in names if visit.form.get(name, "").strip()}


ROUTES = (("GET", "/console", _page), ("POST", "/console/halt", _halt), ("POST", "/console/resume", _resume))
