"""What comparing rows cannot see: a damaged index, a changed table, a trigger that swallows a write."""

from collections.abc import Iterator

from tradelore.store.contract import Session, Store
from tradelore.store.sqlite import SqliteStore, blank_book

_SQLITE_OBJECTS = "SELECT type, name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite_stat%'"
_POSTGRES_HOOKS = """
    SELECT 'trigger', tgname::text FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
        WHERE relnamespace::regnamespace::text = current_schema()
    UNION ALL SELECT 'rule', rulename::text FROM pg_rules WHERE schemaname = current_schema()
    UNION ALL SELECT 'row policy', policyname::text FROM pg_policies WHERE schemaname = current_schema()
"""


def faults(store: Store, session: Session) -> Iterator[str]:
    if not isinstance(store, SqliteStore):
        yield from (
            f"the {kind} {name} does not belong in a book" for kind, name in session.all(_POSTGRES_HOOKS)
        )
        return
    with blank_book(lambda _: None) as blank:
        expected = set(blank.all(_SQLITE_OBJECTS))
    for kind, name in sorted({row[:2] for row in expected ^ set(session.all(_SQLITE_OBJECTS))}):
        yield f"the {kind} {name} was added, changed or removed"
    ((finding,),) = session.all("PRAGMA integrity_check(1)")
    if finding != "ok":
        yield f"the file is damaged: {' '.join(finding.split())}"
