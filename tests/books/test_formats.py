import shutil
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support import ask, event_types
from tradelore import Book
from tradelore.service.audit.verify import verify
from tradelore.service.books import open_book
from tradelore.store import projection
from tradelore.store.migrations import FORMAT_VERSION


def opened(version, tmp_path, clock):
    return closing(
        open_book(Path(shutil.copy(Path(__file__).with_name(f"format-{version}.db"), tmp_path)), clock=clock)
    )


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_book_of_every_format_opens_whole(version, tmp_path, clock):
    with opened(version, tmp_path, clock) as service:
        clock.advance(hours=1)
        book = Book(service)
        assert verify(service).problems == ()
        assert book.stats(account="default").net_pnl == {"USDT": -950}
        assert book.trade("live").pnl == Decimal("-7.50")
        first, again = ask(book, intent_id="first"), ask(book)
        assert (first.action, first.evidence[0].rationale) == ("block", "idea 9")
        assert (again.caps[0].measures, again.evidence) == (first.caps[0].measures, first.evidence)
        assert verify(service).problems == ()


def test_the_newest_sample_has_every_kind_of_event(tmp_path, clock):
    with opened(FORMAT_VERSION, tmp_path, clock) as service:
        assert set(event_types(service)) == {type for type, _ in projection.EFFECTS}
