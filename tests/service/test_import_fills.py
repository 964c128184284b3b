import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import Clock, event_types, hours, load, load_fills, rising_candles, tables, trade
from tests.support import execution as fill
from tradelore import Book, ConflictError, NotFoundError
from tradelore.core.domain.folding import fold
from tradelore.core.domain.history import History, SourceFill
from tradelore.service.audit.verify import verify
from tradelore.service.books import scratch_book
from tradelore.service.imports.histories import import_histories
from tradelore.service.imports.sync import sync_once
from tradelore.service.imports.undo import past_imports, undo_import

OPEN, CLOSE = fill(1, "buy", 1, 100, fees=1, rationale="a dip"), fill(2, "sell", 1, 110, gross_pnl=10, fees=1)


def state(service):
    book = Book(service)
    held = tables(service, "memory_cells")
    return [(each, book.exits(each.id, account=each.account)) for each in book.trades(limit=1000)], held


@st.composite
def streams(draw):
    """With every kind of fill, whether or not they make sense together."""
    fills = []
    for number in range(draw(st.integers(2, 12))):
        quantity = draw(st.sampled_from([0, 1, 1, 2, 3]))
        varied = {
            "at": hours(draw(st.integers(0, 6))),
            "rank": draw(st.integers(0, 1)),
            "closes": draw(st.sampled_from([None, None, 0, min(1, quantity), quantity])),
            "fees": draw(st.sampled_from(["0.10", 1])),
            "gross_pnl": draw(st.sampled_from([None, None, 0, -3])),
        }
        fills.append(fill(number, draw(st.sampled_from(["buy", "sell"])), quantity, 100 + number, **varied))
    return fills


@settings(max_examples=40)
@given(streams(), st.integers(0, 1000))
def test_overlapping_files_in_any_order_give_one_book_and_undoing_one_takes_it_back(fills, seed):
    rng = random.Random(seed)
    files = [rng.sample(fills, rng.randint(1, len(fills))) for _ in range(3)] + [fills]
    folded = {each.trade.id: each for each in fold(sorted(fills, key=lambda each: each.order))}
    with scratch_book(Clock()) as service:
        book, before = Book(service), []
        for file in files:
            earlier = state(service)
            before += [earlier] if load_fills(service, file).id else []
        assert {each.id: (each.pnl, each.status, book.exits(each.id)) for each in book.trades()} == {
            id: (each.trade.pnl, each.trade.status, each.exits) for id, each in folded.items()
        }
        for earlier in reversed(before):
            undo_import(service, None)
            assert state(service) == earlier
        assert verify(service).problems == ()


def test_a_position_carries_across_files_in_either_order(service, book, verified):
    first = load_fills(service, [CLOSE])
    assert "1 trade had opened before the first known fill" in first.warnings[0]
    assert [(each.id, each.pnl) for each in book.trades()] == [("fill:2", 9)]
    load_fills(service, [OPEN])
    assert [(each.id, each.pnl, each.rationale) for each in book.trades()] == [("fill:1", 8, "a dip")]
    assert [each.id for each in book.search("dip").hits] == ["fill:1"]
    before = event_types(service)
    again = load_fills(service, [OPEN, CLOSE], [CLOSE])
    assert (again.id, again.added, again.duplicates, event_types(service)) == (None, 0, 3, before)
    undo_import(service, None)
    assert (book.search("dip").hits, [each.id for each in book.trades()]) == ((), ["fill:2"])


def test_a_live_fill_closes_an_imported_position_and_its_regime_stays(service, book, verified):
    load_fills(service, [replace(OPEN, symbol="BTCUSDT", at=hours(400))])
    load(service, candles=[rising_candles(400)])
    (closed,) = book.record_fill(id="x", symbol="BTC/USDT", side="sell", quantity=1, price=90, at=hours(401))
    assert (closed.pnl, closed.volatility) == (-11, "high")


def test_another_time_zone_moves_the_fills_and_another_fill_under_one_id_is_refused(service, book, verified):
    load_fills(service, [OPEN, CLOSE])
    moved = load_fills(service, [replace(each, at=hours(int(each.id) - 3)) for each in (OPEN, CLOSE)])
    assert (moved.added, moved.updated, book.trades()[0].opened_at) == (0, 1, hours(-2))
    with pytest.raises(ConflictError, match="its own --account"):
        load_fills(service, [fill(1, "buy", 2, 100)])
    undo_import(service, None)
    assert (book.trades()[0].opened_at, book.trades()[0].rationale) == (hours(1), "a dip")


def test_fills_count_only_from_the_closing_event_and_never_overtake_a_feed(service, book, verified):
    def feed(_):
        book.record_fill(id="live", symbol="ES", side="sell", quantity=1, price=99, at=hours(5))
        assert [each.id for each in book.trades()] == ["fill:live"]

    with pytest.raises(ConflictError, match="run the import again"):
        load_fills(service, [OPEN], progress=feed)
    assert load_fills(service, [OPEN]).fills == 1
    assert [(each.id, each.pnl) for each in book.trades()] == [("fill:1", -2)]


def test_a_dry_run_counts_the_same_and_writes_nothing(service):
    assert not load_fills(service, [OPEN], dry_run=True).id
    assert not service.store.exists()
    load_fills(service, [OPEN])
    before, files = event_types(service), [[OPEN, CLOSE, fill(3, "buy", 1, 100)]]
    dry = load_fills(service, *files, dry_run=True)
    assert event_types(service) == before
    real = load_fills(service, *files)
    assert replace(dry, id=real.id, dry_run=False) == real
    assert (real.added, real.updated, real.duplicates, real.fills) == (1, 1, 1, 2)


def test_undo_restores_what_an_import_changed_and_keeps_what_was_corrected_since(service, book, verified):
    first = load(service, [trade(0), trade(1)])
    second = load(service, [trade(1, -2), trade(2), trade(3)])
    book.correct_trade("t3", pnl=-5)
    with pytest.raises(ConflictError, match=f"import {second.id} has changed the same trades"):
        undo_import(service, first.id)
    undone = undo_import(service, None)
    assert (undone.removed, undone.restored, undone.kept) == (1, 1, ("t3",))
    assert {each.id: each.pnl for each in book.trades()} == {"t0": -100, "t1": -100, "t3": -5}
    assert book.recall().base_rate.net_pnl == {"USDT": -205}
    assert [(each.id, each.undone) for each in past_imports(service, 9)] == [
        (second.id, True),
        (first.id, False),
    ]
    undo_import(service, first.id)
    with pytest.raises(NotFoundError):
        undo_import(service, None)
    assert load(service, [trade(0)]).added == 1


def test_a_sync_keeps_its_cursor_only_with_what_it_read(service, book, verified):
    seen = []

    def fetch(cursors, fails=False):
        def fills():
            yield SourceFill(OPEN, "fill 1")
            if fails:
                raise ConnectionError

        seen.append(dict(cursors))
        return History("broker", "test", fills=fills(), cursors={"a": "1"}, complete={"default": "broker"})

    with pytest.raises(ConnectionError):
        sync_once(service, lambda cursors: fetch(cursors, fails=True))
    assert [sync_once(service, fetch).fills for _ in range(2)] == [1, 0]
    assert seen == [{}, {}, {"a": "1"}]
    assert [event_types(service).count(type) for type in ("sync.advanced", "feed.seen")] == [1, 1]


def test_an_imported_entry_takes_the_reasoning_of_its_intent(service, book):
    book.gate(symbol="ES", side="long", signal="dip", stake=1, intent_id="i", context="thin")
    import_histories(service, [History("f", "test", fills=[SourceFill(replace(OPEN, intent_id="i"), "")])])
    load(service, [trade(0, symbol="ES", signal="unlabelled", intent_id="i")])
    load(service, [trade(0, symbol="ES", signal="a broker's comment")])
    assert [(each.signal, each.context) for each in book.trades()] == [("dip", "thin")] * 2


@pytest.mark.parametrize("order", [1, -1])
def test_the_file_that_knows_more_of_a_fill_counts_whichever_comes_first(service, book, order):
    bare = [replace(each, fees=None, gross_pnl=None) for each in (OPEN, CLOSE)]
    load_fills(service, *[bare, [OPEN, replace(CLOSE, gross_pnl=500)]][::order])
    assert book.trades()[0].pnl == 498


def test_a_corrected_fill_outlasts_another_import_and_an_undo(service, book, verified):
    load_fills(service, [OPEN])
    load_fills(service, [CLOSE])
    book.record_fill(id="2", symbol="ES", side="sell", quantity=1, price=50, at=hours(2), correction=True)
    assert load_fills(service, [CLOSE]).duplicates == 1
    assert (undo_import(service, None).kept, book.trades()[0].pnl) == (("2",), -51)


def test_a_correction_that_earlier_fills_displace_is_named_and_comes_back_with_an_undo(
    service, book, verified
):
    load_fills(service, [CLOSE])
    book.invalidate_trade("fill:2", reason="a test")
    assert "corrections, invalidation or lessons: fill:2." in load_fills(service, [OPEN]).warnings[0]
    undo_import(service, None)
    assert [(each.id, each.status) for each in book.trades()] == [("fill:2", "invalidated")]
