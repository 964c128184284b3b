"""Write this release's sample book, with every kind of event. Run it once for each new format version:

python -m tests.books.make
"""

from contextlib import closing
from pathlib import Path

from tests.support import Clock, ask, hours, load, record, rising_candles, trade
from tradelore import Book
from tradelore.core.operations.configuration import SET_ACCOUNT, SET_ALIAS, SetAccount, SetAlias
from tradelore.service.books import open_book
from tradelore.store.migrations import FORMAT_VERSION


def fill_book(service):
    book = Book(service)
    service.call(SET_ACCOUNT, SetAccount(name="live", currency="USD", timezone="Europe/Athens"))
    service.call(SET_ALIAS, SetAlias(symbol="GOLD", target="XAUUSD"))
    load(service, [trade(number, rationale=f"idea {number}") for number in range(10)])
    load(service, [trade(9, -2)], candles=[rising_candles(3)])
    record(book, trade(10, 1, symbol="GOLD"), trade(11, 5, signal="dip"))
    book.correct_trade("t10", pnl=150, reason="a typo")
    book.invalidate_trade("t11", reason="a test order")
    book.close_trade(book.open_trade(id="live", account="live", symbol="ES", side="short").id, pnl="-7.50")
    book.record_fill(id="1", account="live", symbol="NQ", side="buy", quantity=1, price=10, at=hours(0))
    ask(book, intent_id="first", rationale="one more try")
    book.activate_policy("loss-count")
    ask(book, symbol="ETHUSDT")
    book.activate_policy("default")


if __name__ == "__main__":
    path = Path(__file__).with_name(f"format-{FORMAT_VERSION}.db")
    if path.exists():
        raise SystemExit(f"{path.name} exists, and a released book never changes")
    with closing(open_book(path, clock=Clock())) as service:
        fill_book(service)
    Path(f"{path}-import").unlink()
