"""The memory pages."""

import pytest

from tests.interfaces.console.pages import HOSTILE, text_of, tree_of
from tests.support import SETUP, ask, call, load, record, trade
from tradelore.core.operations.limits import HALT
from tradelore.core.operations.plans import QUERY_PLANS

PLANS = "/console/memory/plans"


def tiles(response):
    """The first row's, by column."""
    cells = tree_of(response).xpath("//table/tbody/tr[1]/td")
    return {each.get("data-name"): each[0] for each in cells}


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def test_every_page_of_an_empty_book_says_what_to_do(console):
    for page in ("", "/beliefs", "/behaviour"):
        assert "tradelore import FILE" in text_of(console.get(f"/console/memory{page}"))
    assert "Make one with the form" in text_of(console.get(PLANS))
    assert "no memory yet" in text_of(console.get("/console/memory/search?query=x"))


def test_only_a_settled_cell_is_solid_and_its_figures_are_the_beliefs(console, book, service):
    losses = [trade(n, volatility="high", provenance="paper") for n in range(30)]
    coins = [trade(30 + n, (1.2, -1)[n % 2], volatility="mid") for n in range(20)]
    record(book, *losses, *coins, trade(60, 3))
    found = tiles(console.get("/console/memory"))
    interval = book.beliefs(volatility="high").beliefs[0].mean_interval
    assert words(found["High volatility"]) == (
        f"-1.00 R 30 trades {interval.low:+.2f} to {interval.high:+.2f} ▼ losing paper ✕ Gate blocks BTC/USDT"
    )
    assert "signal=breakout&side=long&volatility=high" in found["High volatility"].get("href")
    assert words(found["Mid volatility"]).startswith("+0.10 R 20 trades")
    assert words(found["Mid volatility"]).endswith("could be chance ▾ Gate cuts BTC/USDT to 50%")
    assert ask(book, volatility="mid").stake_factor == 0.5
    assert "profitable" not in found["Mid volatility"].classes
    assert words(found["Unknown volatility"]).startswith("+3.00 R 1 trade no interval yet too few to tell")
    assert words(found["Low volatility"]) == "no trades"
    assert "30 paper" in words(found["All regimes"])
    assert ask(book, volatility="high").action == "block"


def test_a_halt_is_not_shown_as_memory_blocking_a_setup(console, book, service):
    record(book, trade(0, 1, volatility="mid"))
    call(service, HALT, reason="lunch")
    assert "Gate blocks" not in text_of(console.get("/console/memory"))


def test_a_history_without_regimes_or_r_has_one_column(console, service):
    load(service, [trade(n, signal="unlabelled", pnl_r=None) for n in range(12)])
    page = console.get("/console/memory?by=trend")
    assert list(tiles(page)) == ["All regimes"]
    assert "-1.00 typical" in text_of(page)
    assert "None of these trades has a known trend" in text_of(page)


def test_many_setups_are_paged_and_filtered(console, service):
    load(service, [*(trade(n, signal=f"s{n}") for n in range(45)), trade(50, signal="s44", symbol="ETHUSDT")])

    def rows(query):
        return tree_of(console.get(f"/console/memory?{query}")).xpath("//tbody//bdi/text()")

    pages = [rows(f"offset={offset}") for offset in (0, 20, 40)]
    assert [len(each) for each in pages] == [20, 20, 5]
    assert len({name for each in pages for name in each}) == 45
    assert pages[0][0] == "s44"
    assert rows("symbol=eth/usdt") == rows("signal=44") == ["s44"]
    assert tree_of(console.get("/console/memory/beliefs?offset=20")).xpath("count(//a[@rel])") == 2


@pytest.mark.parametrize(
    ("address", "field"),
    [("?by=moon", "by"), ("/beliefs?offset=-1", "offset"), ("/search?query=a&side=up", "side")],
)
def test_a_bad_filter_is_explained_under_its_form(console, address, field):
    tree = tree_of(console.get(f"/console/memory{address}"))
    assert tree.xpath("//form[contains(@class, 'filters')]")
    assert tree.find_class("notice")[0].text.startswith(field)


def test_habits_admit_too_few_trades_and_keep_to_a_bound_account(visitor, book):
    record(book, *(trade(n, (1, -1)[n % 2], confidence=0.81 + n / 1000) for n in range(40)))
    record(book, trade(50, account="other"))
    assert "40 83% 50% 35% to 65% too sure" in text_of(visitor().get("/console/memory/behaviour"))
    bound = text_of(visitor("agent", "other").get("/console/memory/behaviour"))
    assert "Over 1 closed trade" in bound
    assert "too few to tell" in bound


def test_a_plan_made_in_the_form_binds_every_account_until_cancelled(console, book, service):
    form = {
        "id": "a/b",
        "signal": "breakout",
        "action": "reduce",
        "stake_factor": "0.25",
        "rationale": "Slow",
    }
    for _ in range(2):
        page = console.post(PLANS, data=form)
    assert "reduce to 25% signal breakout Slow Every account" in text_of(page, "plans")
    assert len(call(service, QUERY_PLANS).plans) == 1
    assert ask(book, account="any").stake == 250
    (cancel,) = tree_of(page).xpath("//*[@id='plans']//form/@action")
    assert "No active plan" in text_of(console.post(cancel))
    assert "cancelled" in text_of(console.get(f"{PLANS}?ended=true"), "plans")


@pytest.mark.parametrize(
    ("fields", "said"), [({"signal": " "}, "give a condition"), ({"min_losing_streak": "x"}, "streak")]
)
def test_a_refused_plan_keeps_what_was_typed(console, service, fields, said):
    page = console.post(PLANS, data={"action": "skip", "rationale": HOSTILE, **fields})
    assert said in text_of(page, "refusal", 422)
    assert tree_of(page, 422).xpath("//textarea/text()") == [HOSTILE]
    assert not call(service, QUERY_PLANS).plans


def test_plans_respect_roles_and_bound_accounts(visitor, book, service):
    book.create_plan(id="all", trigger={}, action="remind", rationale="Shared", whole_book=True)
    book.create_plan(trigger={}, action="remind", rationale="Private", account="other")
    form = {"action": "skip", "rationale": "Mine", "min_losing_streak": "3"}
    auditor, agent = visitor("auditor"), visitor("agent", "own")
    assert not tree_of(auditor.get(PLANS)).xpath("//main//form")
    assert auditor.post(PLANS, data=form).status_code == 403
    page = agent.post(PLANS, data=form)
    assert "Mine Account own" in text_of(page)
    assert "Private" not in text_of(page)
    assert text_of(page).count("Cancel plan") == 1
    assert agent.post(f"{PLANS}/cancel?plan=all").status_code == 403


def test_hits_link_to_their_records_within_the_account(visitor, book):
    record(book, trade(0, id="a/1", rationale="thin book", provenance="seeded"))
    book.gate(**SETUP, stake=1, intent_id="i1", rationale="thin air", account="other")
    console, address = visitor(), "/console/memory/search?query=thin"
    links = tree_of(console.get(address)).xpath("//article//a/@href")
    assert sorted(links) == ["/console/decisions/i1", "/console/trades/a%2F1?account=default"]
    assert "seeded -100.00 USDT" in text_of(console.get(address))
    assert "thin book" not in text_of(visitor("agent", "other").get(address))
    assert "TRADELORE_EMBEDDINGS=on" in text_of(console.get(f"{address}&mode=vector"))


def test_an_index_that_lags_says_so_and_can_be_taken_further(console, book, monkeypatch):
    record(book, *(trade(n, rationale=f"thin book {n}") for n in range(3)))
    with monkeypatch.context() as patch:
        patch.setattr("tradelore.service.memory.search.CATCH_UP_SECONDS", 0)
        patch.setattr("tradelore.store.search.index.SOURCES_A_STEP", 1)
        page = console.get("/console/memory/search?query=thin")
    assert "behind the book" in text_of(page)
    (again,) = tree_of(page).xpath("//a[contains(@href, 'again=')]/@href")
    assert "3 hits" in text_of(console.get(again))


def test_stored_markup_stays_text(console, book):
    names = dict.fromkeys(("signal", "symbol", "account", "rationale"), HOSTILE)
    record(book, *(trade(n, id=f"{HOSTILE}{n}", **names) for n in range(12)))
    book.create_plan(id=HOSTILE, trigger={"signal": HOSTILE}, action="skip", rationale=HOSTILE)
    for page in ("", "/beliefs", "/plans", "/search?query=img"):
        assert HOSTILE in text_of(console.get(f"/console/memory{page}"))


def test_a_cell_of_a_trend_opens_only_its_trades(console, service):
    load(service, [trade(0, 2, trend="up"), trade(1, trend="down"), trade(2)])
    cells = tiles(console.get("/console/memory?by=trend"))
    for name, id, net in (("up", "t0", "+200.00"), ("unknown", "t2", "-100.00")):
        (cell,) = (each for key, each in cells.items() if name in key.lower())
        page = console.get(cell.get("href"))
        assert tree_of(page).xpath("//*[@class='note id']/text()") == [id]
        assert f"{net} USDT Closed trades 1 " in text_of(page, "totals")
