"""The index in a PostgreSQL schema beside the book's, with connections and a lock of its own."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import msgspec
import psycopg
from psycopg import errors

from tradelore.core.domain.errors import BookError
from tradelore.store.contract import Session
from tradelore.store.locations import PostgresUrl
from tradelore.store.pool import Connection, Pool, PostgresSession
from tradelore.store.postgres import dialect
from tradelore.store.search.contract import (
    SCHEMA,
    WAIT_SECONDS,
    BusyIndexError,
    Clause,
    ForbiddenIndexError,
    Ranking,
    UnsoundIndexError,
    Vector,
)

_CONNECTIONS = 4
_OF_A_PASSAGE = "id BIGINT PRIMARY KEY REFERENCES passages ON DELETE CASCADE"
# The stock English dictionary drops "up" and "below". The planner's statistics would keep erased texts.
_OWN_SCHEMA = f"""
CREATE TEXT SEARCH DICTIONARY stems (TEMPLATE = snowball, LANGUAGE = english);
CREATE TABLE words ({_OF_A_PASSAGE}, terms tsvector NOT NULL, size INTEGER NOT NULL);
CREATE INDEX words_by_term ON words USING gin (terms);
ALTER TABLE words ALTER terms SET STATISTICS 0;
ALTER TABLE passages ALTER body SET STATISTICS 0, ALTER digest SET STATISTICS 0;
"""
_TABLES = ("passages", "state", "entries", "words", "vectors")
_STEMS = "SELECT DISTINCT (ts_lexize('stems', term))[1] AS stem FROM unnest(string_to_array(?, ' ')) AS term"
# PostgreSQL's own ranks do not weigh a rare term above a common one.
_BM25 = f"""
WITH corpus AS MATERIALIZED (SELECT count(*)::float8 AS passages, avg(size)::float8 AS usual FROM words),
matches AS MATERIALIZED (
    SELECT having_it.* FROM ({_STEMS}) AS sought CROSS JOIN LATERAL (
        SELECT id, size, count(*) OVER ()::float8 AS uses FROM words
        WHERE terms @@ quote_literal(stem)::tsquery
    ) AS having_it
)
SELECT id, sum(ln((passages + 1) / (uses + 0.5)) * 2.2 / (1.3 + 0.9 * size / usual))::real AS score
FROM matches CROSS JOIN corpus GROUP BY id
"""
_FAULTS: tuple[tuple[tuple[type[psycopg.Error], ...], type[BookError]], ...] = (
    ((errors.LockNotAvailable, errors.DeadlockDetected), BusyIndexError),
    ((errors.InsufficientPrivilege, errors.ReadOnlySqlTransaction), ForbiddenIndexError),
    ((errors.UndefinedTable, errors.UndefinedColumn, errors.UndefinedObject), UnsoundIndexError),
    ((errors.DuplicateTable, errors.UniqueViolation, errors.ForeignKeyViolation), UnsoundIndexError),
    ((errors.DataCorrupted, errors.IndexCorrupted), UnsoundIndexError),
)


class PostgresDatabase:
    def __init__(self, url: PostgresUrl) -> None:
        schema = f"tl_search_{url.book}"  # Every book's begins with tradelore_.
        self.name = f"the search index {schema} of {url}"
        self._pool = Pool(url, schema, self.name, size=_CONNECTIONS, wait_seconds=WAIT_SECONDS)
        # Without the schema's name, a user who may not use it would be told that its tables are gone.
        self._sharing = f"LOCK TABLE {schema}.passages IN ACCESS SHARE MODE"

    @contextmanager
    def read(self) -> Iterator[Session | None]:
        """The lock comes before the snapshot, or a table that was scrubbed meanwhile would read as empty."""
        with self._transaction("BEGIN READ ONLY") as connection:
            exists = self._pool.has_table(connection, "state")
        if not exists:
            yield None
            return
        with self._transaction(
            f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {self._sharing}"
        ) as connection:
            yield PostgresSession(connection)

    @contextmanager
    def write(self, wait_seconds: float) -> Iterator[Session]:
        with self._writing(wait_seconds) as connection:
            if self._pool.has_table(connection, "state"):
                connection.execute(self._sharing.encode())
            else:
                self._pool.create_schema(connection)
                self._drop(connection)
                connection.execute((dialect(SCHEMA) + _OWN_SCHEMA).encode())
            yield PostgresSession(connection)

    def add_words(self, session: Session, passages: Sequence[tuple[int, list[str]]]) -> None:
        rows = ((id, " ".join(terms), len(terms)) for id, terms in passages)
        session.run_many(f"INSERT INTO words VALUES (?, array_to_tsvector(ARRAY({_STEMS})), ?)", rows)

    def matching(self, session: Session, terms: Sequence[str], wanted: Clause, limit: int) -> Ranking:
        return _best(session, Clause(_BM25, [" ".join(terms)]), wanted, limit)

    def require_vectors(self) -> None:
        with self._transaction("BEGIN") as connection:
            if _home_of_pgvector(PostgresSession(connection)):
                return
            if not connection.execute(
                "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"
            ).fetchone():
                raise BookError(
                    "vector search in PostgreSQL needs pgvector; install it on the server, and as a "
                    "superuser run: CREATE EXTENSION vector"
                )
            try:
                connection.execute("SELECT pg_advisory_xact_lock(hashtext('tradelore pgvector'))")
                connection.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
            except (psycopg.ProgrammingError, errors.ReadOnlySqlTransaction) as error:
                raise BookError(
                    "vector search in PostgreSQL needs pgvector, which this user cannot switch on; as a "
                    "superuser, run in the book's database: CREATE EXTENSION vector"
                ) from error

    def add_vectors(self, session: Session, vectors: Sequence[tuple[int, Vector]]) -> None:
        kind = f"{_home_of_pgvector(session)}.vector"
        if not session.one("SELECT 1 WHERE to_regclass('vectors') IS NOT NULL"):
            session.run(
                f"CREATE TABLE vectors ({_OF_A_PASSAGE}, embedding {kind} NOT NULL); "
                "ALTER TABLE vectors ALTER embedding SET STATISTICS 0"
            )
        session.run_many(
            f"INSERT INTO vectors VALUES (?, ?::text::{kind}) "
            "ON CONFLICT (id) DO UPDATE SET embedding = excluded.embedding",
            ((id, _text(vector)) for id, vector in vectors),
        )

    def nearest(self, session: Session, vector: Vector, last: int, wanted: Clause, limit: int) -> Ranking:
        home = _home_of_pgvector(session)
        cosine = f"1 - {home}.cosine_distance(embedding, (SELECT ?::text::{home}.vector))"
        scores = Clause(f"SELECT id, {cosine} AS score FROM vectors WHERE id <= ?", (_text(vector), last))
        return _best(session, scores, wanted, limit)

    def scrub(self) -> None:
        """Each table is rewritten. VACUUM keeps a GIN index's keys, and whatever any snapshot might see."""
        with self._writing(WAIT_SECONDS) as connection:
            for table in ("passages", "words", "vectors"):
                connection.execute(
                    f"ALTER TABLE IF EXISTS {table} ALTER id TYPE BIGINT USING id + 0".encode()
                )

    def empty(self) -> None:
        with self._writing(WAIT_SECONDS) as connection:
            self._drop(connection)

    def close(self) -> None:
        self._pool.close()

    def _drop(self, connection: Connection) -> None:
        """The schema stays: it may have been made for a user who can create none."""
        schema = self._pool.schema
        tables = ", ".join(f"{schema}.{table}" for table in _TABLES)
        connection.execute(
            f"DROP TABLE IF EXISTS {tables}; DROP TEXT SEARCH DICTIONARY IF EXISTS {schema}.stems".encode()
        )

    def _writing(self, wait_seconds: float) -> AbstractContextManager[Connection]:
        """A short wait is for the index's own lock alone."""
        return self._transaction(
            f"{self._pool.locking(wait_seconds)}; SET LOCAL lock_timeout = '{WAIT_SECONDS}s'"
        )

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._pool.connection(begin) as connection:
                yield connection
        except psycopg.Error as error:
            kind = next((kind for causes, kind in _FAULTS if isinstance(error, causes)), BookError)
            raise kind(self._pool.describe(error)) from error


def _best(session: Session, scores: Clause, wanted: Clause, limit: int) -> Ranking:
    """OFFSET keeps the filter outside the sort, so that it runs only until there are enough."""
    order = "ORDER BY score DESC, id DESC"
    return session.all(
        f"SELECT id, score FROM ({scores.sql} {order} OFFSET 0) AS ranked WHERE {wanted.sql} {order} LIMIT ?",
        (*scores.values, *wanted.values, limit),
    )


def _text(vector: Vector) -> str:
    return msgspec.json.encode(vector).decode()


def _home_of_pgvector(session: Session) -> str | None:
    row = session.one("SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'")
    return row[0] if row else None
