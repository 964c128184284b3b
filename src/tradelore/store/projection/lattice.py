"""Events of the lattice. Nothing that concerns trades reads its tables."""

from tradelore.core.domain.events import Event
from tradelore.core.domain.symbols import canonical_symbol
from tradelore.core.ledger.canonical import stable_text
from tradelore.store.contract import Session, upsert

_KEY = ("instrument_key", "timeframe", "id")
_PUT_SIGNAL = upsert("lattice_signals", (*_KEY, "instrument", "sequence", "signal"), _KEY)


def _put_signals(session: Session, event: Event) -> None:
    rows = [
        (
            *(canonical_symbol(each["instrument"]), each["timeframe"], each["id"]),
            *(each["instrument"], event.sequence, stable_text(each)),
        )
        for each in event.body["signals"]
    ]
    session.run_many(_PUT_SIGNAL, rows)


def _put_analysis(session: Session, event: Event) -> None:
    body, crystal = event.body, event.body["analysis"]
    row = (
        *(canonical_symbol(crystal["instrument"] or ""), crystal["timeframe"] or "", body["filed_at"]),
        *(body["scope"], event.sequence, stable_text(crystal)),
    )
    session.run("INSERT INTO lattice_analyses VALUES (?, ?, ?, ?, ?, ?)", row)


EFFECTS = {("lattice.signals", 1): _put_signals, ("lattice.analysed", 1): _put_analysis}
